# Each role in a container of its own. docs/operations.md has the steps.
name: pith

x-pith: &pith
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env # Bot tokens and model keys.
  environment:
    DATABASE_URL: postgresql://pith@postgres/pith
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env to the output of `openssl rand -hex 24`}
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env to the output of `openssl rand -hex 24`}@redis
  volumes: ["home:/var/lib/pith"]
  networks: [default, data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, pith, health, --ready]
    interval: 30s
    timeout: 10s
    start_period: 30s

services:
  gateway:
    <<: *pith
    command: [pith, gateway]
  hygiene:
    <<: *pith
    command: [pith, worker, hygiene]
  agent:
    <<: *pith
    command: [pith, worker, agent]
  compact:
    <<: *pith
    command: [pith, worker, compact]

  postgres:
    image: postgres:18
    user: postgres
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: pith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    # A failed statement and its details would quote what people wrote.
    command: [postgres, --log_min_error_statement=panic, --log_error_verbosity=terse, --log_min_messages=log]
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [data]
    healthcheck:
      # Over TCP, because the server that the image runs while it creates the database has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pith]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    # It keeps nothing on disk, and reads its password from standard input, where `ps` does not show it.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        save ""
        END
    tmpfs: [/data]
    networks: [data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

networks:
  data: {internal: true}

volumes:
  home:
  postgres:
