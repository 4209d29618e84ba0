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

x-service: &service
  ENDOPARSE_INTERNAL_TOKEN: ${INTERNAL_TOKEN:?set it in .env}
  # A container's own zone is UTC.
  ENDOPARSE_TIME_ZONE: ${TIME_ZONE:?set it in .env to the hospital's, such as Europe/Berlin}
x-database: &database
  PGPASSWORD: ${DATABASE_PASSWORD:?set it in .env}

# Each service waits for what it needs, so they start in any order.
services:
  gateway:
    <<: *endoparse
    command: [service, gateway]
    environment:
      <<: *service
      ENDOPARSE_ADMIN_KEY: ${ADMIN_KEY:?set it in .env}
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
    networks: [calls]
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
  bus: { internal: true }
  database: { internal: true }
  encoder: { internal: true }

volumes:
  recordings:
  repository:
  kafka:
  postgres:
