# Three servers on one Redis, behind a proxy that sends each stream to one of them:
#   BITSPIKE_API_KEY=$(openssl rand -hex 24) docker compose -f docker/scale-out/compose.yaml up --build
name: bitspike-scale-out

x-server: &server
  build: ../..
  environment:
    BITSPIKE_API_KEY: ${BITSPIKE_API_KEY:?choose an API key}
    BITSPIKE_REDIS_URL: redis://redis:6379
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s

services:
  bitspike-1: *server
  bitspike-2: *server
  bitspike-3: *server

  proxy:
    image: nginx:stable
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - 127.0.0.1:8000:8000
    depends_on: [bitspike-1, bitspike-2, bitspike-3]
    restart: unless-stopped

  redis:
    extends:
      file: ../compose.yaml
      service: redis

volumes:
  redis-data:
