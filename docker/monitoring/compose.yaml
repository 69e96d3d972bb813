# Prometheus writes to bitspike and scrapes it, bitspike pages through Alertmanager, Grafana draws.
#
#   export BITSPIKE_API_KEY=$(openssl rand -hex 24)
#   docker compose -f docker/monitoring/compose.yaml up
name: bitspike-monitoring

services:
  bitspike:
    build: ../..
    environment:
      BITSPIKE_API_KEY: ${BITSPIKE_API_KEY:?choose a key}
      BITSPIKE_CONFIG: /etc/bitspike.yaml
      # Series come and go with pods and hosts: forget those that have been gone for a week.
      BITSPIKE_EXPIRE_AFTER: 604800
    volumes:
      - ./bitspike.yaml:/etc/bitspike.yaml:ro
      - bitspike:/data
    ports: ["127.0.0.1:8000:8000"]

  prometheus:
    image: prom/prometheus:v2.53.4
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus
    secrets: [bitspike_key]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.27.0
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:11.6.0
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/bitspike.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/bitspike.json:ro
    ports: ["127.0.0.1:3000:3000"]

secrets:
  bitspike_key:
    environment: BITSPIKE_API_KEY

volumes:
  bitspike:
  prometheus:
