route:
  receiver: team
  # bitspike has already grouped what belongs together, so each alert is its own notification.
  group_by: [bitspike_incident]
  # Both are below the `hold` in bitspike.yaml, so that even a brief situation is announced.
  group_wait: 15s
  group_interval: 30s

receivers:
  # Add slack_configs, pagerduty_configs or the like. Until then, alerts show on port 9093.
  - name: team
