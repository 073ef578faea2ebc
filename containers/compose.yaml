# A trainer, a taxonomy resolver, two shards and a coordinator, with TLS and tokens.
# docs/containers.md says how to make the image, the database and the credentials.
name: taxobayes

x-database: &database
  type: bind
  source: ${TAXOBAYES_DATABASE:?must be the folder of a database with two shards}
  target: /database
  read_only: true
  bind: {create_host_path: false}

x-environment: &environment
  TAXOBAYES_DATABASE: /database
  TAXOBAYES_CREDENTIALS: /run/secrets
  TAXOBAYES_LISTEN: 0.0.0.0:50051
  TAXOBAYES_SPOOL: /data

# No service depends on another: each waits for what it needs.
x-service: &service
  image: ${TAXOBAYES_IMAGE:-taxobayes:0.1.0}
  pull_policy: never
  user: ${TAXOBAYES_USER:?must be the UID:GID that owns the database and the credentials}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  tmpfs: [/tmp]
  restart: unless-stopped
  stop_grace_period: 30s
  environment: *environment
  volumes: [*database]
  secrets: [ca.pem, server.pem, server.key, token]
  healthcheck:
    test: [CMD, taxobayes, health, "localhost:50051"]
    interval: 30s

services:
  coordinator:
    <<: *service
    command: [taxobayes, serve, coordinator, --shard-addresses, "shard-1:50051,shard-2:50051"]
    ports: ["${TAXOBAYES_PUBLISH:-127.0.0.1}:50051:50051"]
    volumes: [*database, /data]

  shard-1:
    <<: *service
    command: [taxobayes, serve, shard, --shard, "1"]

  shard-2:
    <<: *service
    command: [taxobayes, serve, shard, --shard, "2"]

  trainer:
    <<: *service
    command: [taxobayes, serve, trainer]
    ports: ["${TAXOBAYES_PUBLISH:-127.0.0.1}:50052:50051"]
    volumes: [{<<: *database, read_only: false}, /data]
    secrets: [ca.pem, server.pem, server.key, token, write-token]

  taxonomy:
    <<: *service
    command: [taxobayes, serve, taxonomy]
    ports: ["${TAXOBAYES_PUBLISH:-127.0.0.1}:50053:50051"]

secrets:
  ca.pem: {file: "${TAXOBAYES_CREDENTIALS:?must be a folder from taxobayes credentials}/ca.pem"}
  server.pem: {file: "${TAXOBAYES_CREDENTIALS}/server.pem"}
  server.key: {file: "${TAXOBAYES_CREDENTIALS}/server.key"}
  token: {file: "${TAXOBAYES_CREDENTIALS}/token"}
  write-token: {file: "${TAXOBAYES_CREDENTIALS}/write-token"}
