# Put KAFKA_PASSWORD, POSTGRES_PASSWORD, REDIS_PASSWORD and Grafana's passwords in .env first: see docs/operating.md.
name: earlyrisk

include:
  - services/grafana/compose.yml

x-kafka-login: &kafka-login >-
  org.apache.kafka.common.security.plain.PlainLoginModule required username="earlyrisk"
  password="${KAFKA_PASSWORD:?set it in .env}" user_earlyrisk="${KAFKA_PASSWORD}";

x-worker: &worker
  command: [worker, --run, "${EARLYRISK_RUN:-live}", --health, "0.0.0.0:9100"]
  environment:
    EARLYRISK_KAFKA: kafka:19092
    EARLYRISK_KAFKA_SECURITY_PROTOCOL: SASL_PLAINTEXT
    EARLYRISK_KAFKA_USERNAME: earlyrisk
    EARLYRISK_KAFKA_PASSWORD: ${KAFKA_PASSWORD:?set it in .env}
    EARLYRISK_REDIS: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    EARLYRISK_DB: postgresql://earlyrisk:${POSTGRES_PASSWORD:?set it in .env}@postgres/earlyrisk
  volumes: [encoders:/home/earlyrisk/.cache]
  ports: ["127.0.0.1::9100"]
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/health')"]
    start_period: 2m
  stop_grace_period: 1m
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.1.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_SASL_MECHANISM_CONTROLLER_PROTOCOL: PLAIN
      KAFKA_LISTENER_NAME_INSIDE_PLAIN_SASL_JAAS_CONFIG: *kafka-login
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: *kafka-login
      KAFKA_LISTENER_NAME_CONTROLLER_PLAIN_SASL_JAAS_CONFIG: *kafka-login
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 12
      KAFKA_LOG_RETENTION_MS: -1
      KAFKA_MESSAGE_MAX_BYTES: 33554432
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: [kafka:/var/lib/kafka/data]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/kafka/19092"]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, "", --maxmemory, 1gb, --maxmemory-policy, allkeys-lru,
              --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
    restart: unless-stopped

  postgres:
    image: postgres:15
    # Statements hold ids and excerpts, so none is logged.
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB,
              -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: earlyrisk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    shm_size: 256m
    volumes: [postgres:/var/lib/postgresql/data]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, earlyrisk]
      interval: 5s
    restart: unless-stopped

  worker:
    <<: *worker
    image: earlyrisk:local
    build: { context: ., dockerfile: services/Dockerfile }

  worker-gpu:
    <<: *worker
    image: earlyrisk:local-gpu
    build: { context: ., dockerfile: services/Dockerfile, args: { EXTRAS: gpu } }
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

volumes:
  kafka:
  postgres:
  encoders:
