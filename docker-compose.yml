# The cluster on one machine: `docker compose up --build`. Ports are published on loopback only.
# Settings for our services go in .env. See docs/how-to/run-a-cluster.md.
name: adkeep

x-server: &server
  restart: unless-stopped

x-probe: &probe
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 30s

x-adkeep: &adkeep
  build: { context: ., dockerfile: infra/Dockerfile }
  init: true
  env_file: [{ path: .env, required: false }]
  environment:
    ADKEEP_HOST: 0.0.0.0
    ADKEEP_PORT: 8484
    ADKEEP_KAFKA_BROKERS: kafka:19092
    ADKEEP_REGISTRY_URL: http://registry:8081
    ADKEEP_REDIS_URL: redis://redis:6379
    ADKEEP_CLICKHOUSE_URL: http://adkeep@clickhouse:8123/adkeep
    ADKEEP_CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-adkeep}

x-service: &service
  <<: [*adkeep, *server]
  stop_grace_period: 60s
  depends_on:
    setup: { condition: service_completed_successfully }
  healthcheck:
    <<: *probe
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8484/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]

services:
  kafka:
    <<: *server
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *probe
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:19092"]

  registry:
    <<: *server
    image: confluentinc/cp-schema-registry:8.1.0
    ports: ["127.0.0.1:8081:8081"]
    depends_on:
      kafka: { condition: service_healthy }
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
    healthcheck:
      <<: *probe
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8081"]

  clickhouse:
    <<: *server
    image: clickhouse/clickhouse-server:26.7
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits: { nofile: 262144 }
    environment:
      CLICKHOUSE_DB: adkeep
      CLICKHOUSE_USER: adkeep
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-adkeep}
    healthcheck:
      <<: *probe
      # By its name, since it answers on loopback while it is still setting itself up.
      test: [CMD, wget, -q, --spider, "http://clickhouse:8123/ping"]

  redis:
    <<: *server
    image: redis:7.4.6-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *probe
      test: [CMD, redis-cli, ping]

  setup:
    <<: *adkeep
    command: [cluster, setup]
    depends_on:
      kafka: { condition: service_healthy }
      registry: { condition: service_healthy }
      clickhouse: { condition: service_healthy }
      redis: { condition: service_healthy }

  ingest:
    <<: *service
    command: [cluster, start, ingest]
  scorer:
    <<: *service
    command: [cluster, start, scorer]
  trainer:
    <<: *service
    command: [cluster, start, trainer]
  auction-log:
    <<: *service
    command: [cluster, start, auction-log]
  api:
    <<: *service
    command: [cluster, start, api]
    ports: ["127.0.0.1:8484:8484"]
  auction:
    <<: *service
    command: [cluster, start, auction]
    ports: ["127.0.0.1:8485:8484"]

volumes:
  kafka:
  clickhouse:
  redis:
