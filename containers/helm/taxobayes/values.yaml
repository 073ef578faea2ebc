image:
  # Required. Build containers/Dockerfile and push it where the cluster can pull it.
  repository: ""
  # By default, the chart's appVersion. Quote one like 1.10, which YAML would read as 1.1.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

database:
  # Required: a PersistentVolumeClaim that holds the database. Every pod mounts it, so on more
  # than one node it must be ReadWriteMany.
  claim: ""
  # The database's folder within the volume.
  folder: db

credentials:
  # Required: a Secret with the files that `taxobayes credentials` writes.
  secret: ""
  # Whether every client must also show a certificate.
  mutualTls: false

# The user and group that own the database's files. Neither may be root. With most kinds of
# storage, Kubernetes gives the whole volume to this group.
user: 10001
group: 10001

# A service takes its thread count and memory budget from its limits.
shards:
  # As many as the database has; `taxobayes db info` gives their number and sizes.
  count: 2
  # Of each shard.
  replicas: 1
  resources:
    requests: {cpu: "2", memory: 8Gi}
    limits: {cpu: "4", memory: 8Gi}

coordinator:
  replicas: 1
  # Disk for the samples in progress.
  spoolGiB: 32
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {cpu: "4", memory: 4Gi}

trainer:
  enabled: true
  # Disk for uploaded genomes.
  spoolGiB: 32
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: "4", memory: 8Gi}

# The coordinator answers the same questions; this is for clients that need nothing else.
taxonomy:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 1Gi}
    limits: {cpu: "1", memory: 1Gi}

# Seconds that running calls get when a pod is stopped.
drainTimeout: 25

# For every pod. `env` takes further settings, such as TAXOBAYES_MAX_STREAMS.
env: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
