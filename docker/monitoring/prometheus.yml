global:
  scrape_interval: 15s

remote_write:
  - url: http://bitspike:8000/api/v1/write
    authorization: {credentials_file: /run/secrets/bitspike_key}

scrape_configs:
  - job_name: bitspike
    # Each stream's figures keep the job and instance of the series that it came from.
    honor_labels: true
    authorization: {credentials_file: /run/secrets/bitspike_key}
    static_configs:
      - targets: ["bitspike:8000"]

  # Something to watch at first. Put your own targets here.
  - job_name: example
    static_configs:
      - targets: ["alertmanager:9093"]
