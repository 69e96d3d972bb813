apiVersion: 1
providers:
  - name: bitspike
    type: file
    options:
      path: /etc/grafana/dashboards
