"""A real Slurm cluster of two nodes, joined by a private network."""

import contextlib
import os

from tests.deploy.containers.hosts import Host, run
from tests.waiting import eventually

NODES = {"node1": "10.77.0.1", "node2": "10.77.0.2"}
_CONFIG = """
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node[1-2] CPUs=4 RealMemory=16000
PartitionName=single Nodes=node1 Default=YES
PartitionName=both Nodes=node[1-2]
"""


@contextlib.contextmanager
def cluster(tool, folder):
    """Yields the nodes. Slurm's commands find the cluster by SLURM_CONF, which the caller sets."""
    (folder / "slurm.conf").write_text(_CONFIG.format(folder=folder))
    names = {"localhost": "127.0.0.1", **NODES}
    (folder / "hosts").write_text("".join(f"{ip} {name}\n" for name, ip in names.items()))
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    with Host(folder, "node1") as first, Host(folder, "node2") as second:
        ends = [("name", "eth0", "netns", node.pid) for node in (first, second)]
        run("ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1])
        for node in (first, second):
            node.run("mount", "--bind", folder / "hosts", "/etc/hosts")
            node.run("ip", "address", "add", f"{NODES[node.name]}/24", "dev", "eth0")
            node.run("ip", "link", "set", "eth0", "up")
        files = (f"--{it}-file={folder}/munge.{it}" for it in ("key", "pid", "seed"))
        socket = folder / "munge.socket"
        first.start(tool("munged"), "--foreground", "--force", f"--socket={socket}", *files)
        eventually(socket.exists, explain=first.logs)
        first.start(tool("slurmctld"), "-D")
        for node in (first, second):
            node.start(tool("slurmd"), "-D")
        states = ("sinfo", "--noheader", "--partition=both", "--format=%D %t")
        eventually(lambda: first.run(*states, check=False).stdout == "2 idle\n", explain=first.logs)
        yield first, second
