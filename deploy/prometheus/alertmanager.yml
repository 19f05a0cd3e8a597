route:
  receiver: engineer
  group_by: [job, alertname]
  group_wait: 5s
  group_interval: 1m
  repeat_interval: 1h

# With no worker, every camera is blind: one message says it.
inhibit_rules:
  - source_matchers: [alertname="CrowdwatchNoWorkers"]
    target_matchers: [alertname="CrowdwatchCameraBlind"]
    equal: [job]

receivers:
  # Add the site's e-mail, chat or pager here: see docs/monitoring.md.
  - name: engineer
