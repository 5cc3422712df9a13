# docs/deployment.md explains this file.
x-underway: &underway
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-connections: &connections
  UNDERWAY_BROKER: kafka:19092
  UNDERWAY_REDIS: redis://redis:6379

x-after-storage: &after-storage
  kafka: {condition: service_healthy}
  redis: {condition: service_healthy}

x-often: &often
  interval: 10s
  timeout: 8s
  start_period: 90s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1" # with no second broker, only the disk makes a write durable
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      <<: *often
      test: [CMD, bash, -c, "</dev/tcp/localhost/19092"]

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --save, "", --rdbcompression, "no", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *often
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  worker:
    <<: *underway
    command: [worker]
    depends_on: *after-storage
    environment:
      <<: *connections
      UNDERWAY_METRICS_PORT: "9470"
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:9470/health')"]

  gateway:
    <<: *underway
    command: [serve]
    depends_on: *after-storage
    ports: ["127.0.0.1:8470:8470"]
    environment:
      <<: *connections
      UNDERWAY_HOST: 0.0.0.0
      UNDERWAY_PORT: "8470"
      UNDERWAY_PUBLIC_URL: ${UNDERWAY_PUBLIC_URL:-http://localhost:8470}
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8470/health')"]

  # Has its own Redis and no volume, so simulated travellers never meet real ones.
  demo:
    <<: *underway
    profiles: [demo]
    command: [demo]
    restart: "no"
    ports: ["127.0.0.1:8471:8471"]
    environment:
      UNDERWAY_HOST: 0.0.0.0
      UNDERWAY_PORT: "8471"
      UNDERWAY_PUBLIC_URL: http://localhost:8471
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8471/health')"]

volumes:
  kafka:
  redis:
