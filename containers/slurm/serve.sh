#!/usr/bin/env bash
#SBATCH --job-name=taxobayes
#SBATCH --ntasks-per-node=1
#SBATCH --no-kill
#SBATCH --no-requeue
#
# Serves a database from a Slurm job: each task holds a shard, and the first node also runs the
# coordinator. Tasks beyond the number of shards become replicas.
#
#   sbatch --nodes 4 --cpus-per-task 16 --mem 120G --time 8:00:00 serve.sh DB DIR
#
# DB, and the new folder DIR, must be on a file system that all the nodes share. DIR/address
# exists while the service is up, and DIR/credentials is what clients need.
# With TAXOBAYES_SIF set to an image file, everything runs under Apptainer.
set -euo pipefail

fail() {
    echo "taxobayes: $1" >&2
    exit "${2:-1}"
}

[[ $# == 2 && -n ${SLURM_JOB_ID:-} ]] || fail "usage: sbatch --nodes N serve.sh DB DIR" 2
database=$1 folder=$2
mkdir -- "$folder" || fail "give a new folder, in one that exists" 2

taxobayes=(taxobayes)
if [[ -n ${TAXOBAYES_SIF:-} ]]; then
    [[ -d $database ]] || database_folder=${database%@*}
    [[ -d ${database_folder:=$database} ]] || fail "$database: no such folder" 2
    # Mounted under names of our own, which --bind would misread if they had a comma or a colon.
    mount() {
        local source
        source=$(realpath -- "$1")
        taxobayes+=(--mount "type=bind,\"source=${source//\"/\"\"}\",destination=$2")
    }
    taxobayes=(apptainer exec)
    mount "$database_folder" /mnt/database,ro
    mount "$folder" /mnt/job
    taxobayes+=("$TAXOBAYES_SIF" taxobayes)
    database=/mnt/database${database#"$database_folder"} shared=/mnt/job
fi
export TAXOBAYES_DATABASE=$database TAXOBAYES_CREDENTIALS=${shared:=$folder}/credentials

shards=$("${taxobayes[@]}" db info -- "$database" | awk '$1 == "shards" { print $2 }')
((SLURM_NTASKS >= shards)) ||
    fail "the database has $shards shards, but the job has $SLURM_NTASKS tasks. Raise --nodes." 2

# The name by which Slurm reaches each task's node, in the tasks' order.
mapfile -t nodes < <(srun --overlap --label printenv SLURMD_NODENAME | sort -n | awk '{ print $2 }')
((${#nodes[@]} == SLURM_NTASKS)) || fail "srun could not start on every node"
address_of() { scontrol show node "$1" | grep -oP 'NodeAddr=\K\S+'; }
hosts=()
for node in "${nodes[@]}"; do hosts+=("$(address_of "$node")"); done
coordinator=$(address_of "$SLURMD_NODENAME")
"${taxobayes[@]}" credentials "${hosts[@]/#/--host=}" -- "$TAXOBAYES_CREDENTIALS" >/dev/null

servers=()
stop() {
    rm -f -- "$folder/address"
    kill $(jobs -p) 2>/dev/null || true
    wait
}
trap stop EXIT
trap exit TERM INT

# Every server takes a free port, so that jobs can share a node, and writes it to DIR/NAME.
port_of() {
    until [[ -s $folder/$1 ]]; do
        kill -0 "${servers[@]: -1}" 2>/dev/null || fail "$1 did not start; its message is above"
        sleep 0.2
    done
    sed 's/.*://' -- "$folder/$1"
}

# A shard or a node that dies takes the others with it, unless there are replicas to carry on.
on_death=(--kill-on-bad-exit=1)
((SLURM_NTASKS == shards)) || on_death=(--kill-on-bad-exit=0 --no-kill)
srun --overlap --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" --wait 0 "${on_death[@]}" \
    bash -c 'exec "${@:3}" --shard $((SLURM_PROCID % $1 + 1)) --address-file "$2/task-$SLURM_PROCID"' \
    shard "$shards" "$shared" "${taxobayes[@]}" serve shard --listen 0.0.0.0:0 &
servers+=($!)
addresses=()
for task in "${!hosts[@]}"; do addresses+=("${hosts[task]}:$(port_of "task-$task")"); done

"${taxobayes[@]}" serve coordinator --listen 0.0.0.0:0 --shard-addresses "${addresses[*]}" \
    --address-file "$shared/coordinator" &
servers+=($!)
address=$coordinator:$(port_of coordinator)

until "${taxobayes[@]}" health --wait 5 "$address" &>/dev/null; do
    for server in "${servers[@]}"; do
        kill -0 "$server" 2>/dev/null || fail "a server ended; its message is above"
    done
done
echo "grpc://$address" >"$folder/.address"
mv -- "$folder/.address" "$folder/address"
echo "serving $shards shards at grpc://$address"
wait -n || fail "a server ended; its message is above"
