ingest:
  # Run-time internals and timestamps move all the time, and nobody wants a page for them.
  exclude: ["go_*", "scrape_*", "ALERTS*", "*_created", "*_timestamp*", "*_time_seconds"]
  rules:
    - match: '*{pod="?*"}'
      drop_labels: [pod, instance]
    - match: "*_errors_total"
      config: {direction: up}

notify:
  public_url: http://127.0.0.1:8000
  destinations:
    - name: alertmanager
      type: alertmanager
      url: http://alertmanager:9093
      hold: 45
