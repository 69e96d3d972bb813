route:
  receiver: team
  # One notification for each job, however many of its series are surprised at once.
  group_by: [alertname, job]
  # Both are below the `hold` in bitspike.yaml, so that even a one-sample spike is announced.
  group_wait: 15s
  group_interval: 30s

receivers:
  # Add slack_configs, pagerduty_configs or the like. Until then, alerts show on port 9093.
  - name: team
