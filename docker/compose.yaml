# One server on Redis:
#   BITSPIKE_API_KEY=$(openssl rand -hex 24) docker compose -f docker/compose.yaml up --build
name: bitspike

services:
  bitspike:
    build: ..
    environment:
      BITSPIKE_API_KEY: ${BITSPIKE_API_KEY:?choose an API key}
      BITSPIKE_REDIS_URL: redis://redis:6379
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s

  redis:
    image: redis:7
    # No port is published: only these containers reach it.
    command: [redis-server, /etc/redis.conf, --protected-mode, "no"]
    volumes:
      - ./redis.conf:/etc/redis.conf:ro
      - redis-data:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 5m
    restart: unless-stopped

volumes:
  redis-data:
