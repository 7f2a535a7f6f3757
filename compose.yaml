# Copy .env.example to .env, fill it in, and run `docker compose up --build --detach`.
name: errmgr

x-errmgr: &errmgr
  build: .
  restart: unless-stopped
  init: true
  # SIGTERM finishes the batch in hand, which may take longer than the default of 10 seconds.
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ERRMGR_DATABASE_URL: postgresql://errmgr@postgres/errmgr
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ERRMGR_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    ERRMGR_SECRET_KEY: ${ERRMGR_SECRET_KEY:?set it in .env}
    ERRMGR_PUBLIC_URL: ${ERRMGR_PUBLIC_URL:-}
    ERRMGR_LOG_FORMAT: ${ERRMGR_LOG_FORMAT:-text}
    ERRMGR_LOG_LEVEL: ${ERRMGR_LOG_LEVEL:-warning}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *errmgr
    ports:
      - "${WEB_ADDRESS:-127.0.0.1}:${WEB_PORT:-8750}:8750"

  worker:
    <<: *errmgr
    command: [worker]
    deploy:
      replicas: 2
    # The image's check asks the web port, which a worker does not have. Workers show in the metrics and the doctor.
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: errmgr
      POSTGRES_DB: errmgr
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=errmgr]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 12

volumes:
  data:
  postgres:
  redis:
