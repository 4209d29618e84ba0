# The trial overlay on one machine. The time zone and the secrets come from .env: see docs/guides/kubernetes.md.
name: endoparse

x-restricted: &restricted
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-endoparse: &endoparse
  <<: *restricted
  build: .
  env_file: [k8s/base/settings.env, k8s/overlays/trial/settings.env]
  stop_grace_period: 30s

x-time-zone: &time-zone
  # A container's own zone is UTC.
  ENDOPARSE_TIME_ZONE: ${TIME_ZONE:?set it in .env to the hospital's, such as Europe/Berlin}
x-service: &service
  <<: *time-zone
  ENDOPARSE_INTERNAL_TOKEN: ${INTERNAL_TOKEN:?set it in .env}
x-database: &database
  PGPASSWORD: ${DATABASE_PASSWORD:?set it in .env}

x-host-folder: &host-folder
  type: bind
  read_only: true
  # Docker would otherwise make a missing folder, and `watch` would watch an empty one.
  bind: { create_host_path: false }
x-connector: &connector
  <<: *endoparse
  networks: [connectors]

# Each service waits for what it needs, so they start in any order.
services:
  gateway:
    <<: *endoparse
    command: [service, gateway]
    environment:
      <<: *service
      ENDOPARSE_ADMIN_KEY: ${ADMIN_KEY:?set it in .env}
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
    networks: [calls, connectors]
  ingest:
    <<: *endoparse
    command: [service, ingest]
    environment: { <<: [*service, *database] }
    # A video that it makes for download can be too large for memory, so its /tmp is on disk.
    tmpfs: []
    volumes: ["recordings:/data", /tmp]
    networks: [calls, bus, database]
  embedding:
    <<: *endoparse
    command: [service, embedding]
    environment: *service
    networks: [calls, bus, encoder]
  temporal:
    <<: *endoparse
    command: [service, temporal]
    environment: { <<: [*service, *database] }
    networks: [calls, bus, database]
  report:
    <<: *endoparse
    command: [service, report]
    environment: { <<: [*service, *database] }
    networks: [calls, bus, database]
  migrate:
    <<: *endoparse
    command: [migrate]
    environment: *database
    restart: on-failure
    networks: [bus, database]

  # A connector starts only if COMPOSE_PROFILES names it. Its token cannot be required here, because
  # Compose would then ask for the tokens of unused connectors too.
  watch:
    <<: *connector
    profiles: [watch]
    command: [watch, /watched, "--server=http://gateway:8080", --state-dir=/data]
    environment: { <<: *time-zone, ENDOPARSE_TOKEN: "${WATCH_TOKEN:-}" }
    volumes:
      - watch-state:/data
      - { <<: *host-folder, source: "${WATCH_FOLDER:-/mnt/recordings}", target: /watched }
  receive:
    <<: *connector
    profiles: [receive]
    command:
      - receive
      - --server=http://gateway:8080
      - --state-dir=/data
      - --host=0.0.0.0
      - --port=11112
      - --tls-cert=/tls/listener/tls.crt
      - --tls-key=/tls/listener/tls.key
      - --tls-client-ca=/tls/listener/ca.crt
    environment: { <<: *time-zone, ENDOPARSE_TOKEN: "${RECEIVE_TOKEN:-}" }
    ports: ["${LISTEN_ADDRESS:-127.0.0.1}:11112:11112"]
    volumes:
      - receive-state:/data
      - { <<: *host-folder, source: /etc/endoparse/receive-tls, target: /tls/listener }
  orders:
    <<: *connector
    profiles: [orders]
    command:
      - orders
      - --server=http://gateway:8080
      - --state-dir=/data
      - --host=0.0.0.0
      - --port=2575
      - --tls-cert=/tls/listener/tls.crt
      - --tls-key=/tls/listener/tls.key
      - --tls-client-ca=/tls/listener/ca.crt
      - --site=/site/site.toml
    environment: { <<: *time-zone, ENDOPARSE_TOKEN: "${ORDERS_TOKEN:-}" }
    ports: ["${LISTEN_ADDRESS:-127.0.0.1}:2575:2575"]
    volumes:
      - orders-state:/data
      - { <<: *host-folder, source: /etc/endoparse/orders-tls, target: /tls/listener }
      - { <<: *host-folder, source: ./k8s/connectors/orders, target: /site }

  models:
    <<: *restricted
    build: .
    entrypoint: [cp, -RL, /models/., /repository]
    volumes: ["repository:/repository"]
    restart: "no"
    network_mode: none
  triton:
    <<: *restricted
    image: nvcr.io/nvidia/tritonserver:24.10-py3
    entrypoint:
      - tritonserver
      - --model-repository=/repository
      - --allow-http=false
      - --model-control-mode=explicit
      - --load-model=*
    user: "10001:10001"
    volumes: ["repository:/repository:ro"]
    depends_on:
      models: { condition: service_completed_successfully }
    networks: [encoder]
  kafka:
    <<: *restricted
    image: docker.io/apache/kafka:4.1.1
    entrypoint: [sh, /config/start-kafka]
    volumes: ["kafka:/var/lib/kafka/data", "./k8s/overlays/trial/servers:/config:ro"]
    networks: [bus]
  postgres:
    <<: *restricted
    image: docker.io/library/postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: endoparse
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]

networks:
  calls:
  connectors:
  bus: { internal: true }
  database: { internal: true }
  encoder: { internal: true }

volumes:
  recordings:
  repository:
  kafka:
  postgres:
  watch-state:
  receive-state:
  orders-state:
