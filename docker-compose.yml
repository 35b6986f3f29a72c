# `make up` writes random secrets to .env and starts this. More workers: --scale worker=N.
x-tenfold: &tenfold
  build: .
  init: true
  env_file: .env
  environment:
    TENFOLD_DATABASE_URL: postgresql://tenfold:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/tenfold
    TENFOLD_BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
    TENFOLD_STORE_URL: ${TENFOLD_STORE_URL:-/store}
    TENFOLD_API_KEY: ${TENFOLD_API_KEY:?run make .env}
    # Named so that the shell can set them too. An empty one keeps its default.
    TENFOLD_CACHE_BYTES: ${TENFOLD_CACHE_BYTES:-}
    TENFOLD_ALLOWED_URIS: ${TENFOLD_ALLOWED_URIS:-}
    TENFOLD_SOURCE_TIMEOUT_SECONDS: ${TENFOLD_SOURCE_TIMEOUT_SECONDS:-}
    TENFOLD_MAX_DATASET_BYTES: ${TENFOLD_MAX_DATASET_BYTES:-}
    TENFOLD_READ_MEMORY_BYTES: ${TENFOLD_READ_MEMORY_BYTES:-}
    TENFOLD_READ_TIMEOUT_SECONDS: ${TENFOLD_READ_TIMEOUT_SECONDS:-}
    TENFOLD_TRANSFER_TIMEOUT_SECONDS: ${TENFOLD_TRANSFER_TIMEOUT_SECONDS:-}
    TENFOLD_POOL: ${TENFOLD_POOL:-}
    TENFOLD_LEASE_SECONDS: ${TENFOLD_LEASE_SECONDS:-}
    TENFOLD_FOLD_TIMEOUT_SECONDS: ${TENFOLD_FOLD_TIMEOUT_SECONDS:-}
    TENFOLD_FOLD_MEMORY_BYTES: ${TENFOLD_FOLD_MEMORY_BYTES:-}
    TENFOLD_EXTERNAL_TIMEOUT_SECONDS: ${TENFOLD_EXTERNAL_TIMEOUT_SECONDS:-}
    TENFOLD_PATH_PREFIX: ${TENFOLD_PATH_PREFIX:-}
    TENFOLD_MAX_QUEUED_JOBS: ${TENFOLD_MAX_QUEUED_JOBS:-}
    TENFOLD_MAX_REQUESTS_PER_SECOND: ${TENFOLD_MAX_REQUESTS_PER_SECOND:-}
    TENFOLD_RETENTION_DAYS: ${TENFOLD_RETENTION_DAYS:-}
    TENFOLD_ALLOWED_WEBHOOKS: ${TENFOLD_ALLOWED_WEBHOOKS:-}
    TENFOLD_WEBHOOK_SECRET: ${TENFOLD_WEBHOOK_SECRET:-}
  volumes:
    - store:/store
    - ${TENFOLD_DATA_FOLDER:-./data}:/data:ro

x-when-ready: &when-ready
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  migrate:
    <<: *tenfold
    command: ["migrate"]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *tenfold
    command: ["api", "--host", "0.0.0.0", "--port", "8000"]
    depends_on: *when-ready
    restart: unless-stopped
    ports:
      - "${TENFOLD_PUBLISH:-127.0.0.1:8000}:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 5s
      start_period: 30s

  worker:
    <<: *tenfold
    command: ["worker"]
    depends_on: *when-ready
    restart: unless-stopped
    stop_grace_period: 2m
    healthcheck:
      test: ["CMD", "tenfold", "worker", "--check"]
      interval: 30s
      start_period: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tenfold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that first sets up the database listens only on a socket.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "tenfold"]
      interval: 2s
      retries: 30

  # It holds nothing that the database cannot send again, so it has no volume.
  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?run make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s
      retries: 30

volumes:
  database:
  store:
