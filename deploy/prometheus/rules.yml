# Every API replica serves the whole site's series, so `max` takes each once.
groups:
  - name: crowdwatch
    rules:
      - alert: CrowdwatchDown
        expr: absent(up{job="crowdwatch"} == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No API answers, Redis is away, or the metrics key is wrong.

      - alert: CrowdwatchCameraBlind
        expr: max by (job, camera) (crowdwatch_camera_up{job="crowdwatch"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.camera }} gives no count. The console says why.

      - alert: CrowdwatchCameraFlapping
        expr: |
          max by (job, camera) (changes(crowdwatch_camera_up{job="crowdwatch"}[15m])) >= 6
          and on (job, camera) crowdwatch_camera_up{job="crowdwatch"}
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} keeps dropping out.

      - alert: CrowdwatchNoWorkers
        expr: max by (job) (crowdwatch_workers{job="crowdwatch"}) == 0
        for: 20s
        labels: {severity: critical}
        annotations:
          summary: No worker is able to count, so every camera is blind.

      - alert: CrowdwatchWorkerFailing
        expr: max by (job, worker) (crowdwatch_worker_up{job="crowdwatch"}) == 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} hangs or has lost its GPU. Restart it.

      - alert: CrowdwatchWorkerOverloaded
        expr: max by (job, worker) (crowdwatch_worker_load_ratio{job="crowdwatch"}) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} is lowering frame rates. Add or replace a worker.

      - alert: CrowdwatchCameraLate
        expr: max by (job, camera) (crowdwatch_camera_latency_seconds{job="crowdwatch"}) > 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The frames of camera {{ $labels.camera }} take over 2 s to be counted.

      - alert: CrowdwatchMonitorDown
        expr: max by (job) (crowdwatch_monitor_up{job="crowdwatch"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No monitor runs, so no crowd alert can open. Restart the API.

      - alert: CrowdwatchMonitorLagging
        expr: max by (job) (crowdwatch_monitor_lag_seconds{job="crowdwatch"}) > 2
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The monitor is over 2 s behind, so crowd alerts open late.

      - alert: CrowdwatchNotifierDown
        expr: max by (job) (crowdwatch_notifier_up{job="crowdwatch"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No notifier runs, so no alert is delivered. Restart the API.

      - alert: CrowdwatchLoopDead
        expr: crowdwatch_loop_up{job="crowdwatch"} == 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.loop }} of {{ $labels.instance }} has died or hangs. Restart it.

      - alert: CrowdwatchDeliveriesFailing
        expr: |
          max by (job, webhook) (crowdwatch_deliveries_pending{job="crowdwatch"}) > 0
          unless on (job, webhook)
          increase(crowdwatch_deliveries_total{job="crowdwatch", outcome="delivered"}[30s]) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Alerts are waiting for webhook {{ $labels.webhook }}, and none gets through.

      - alert: CrowdwatchDeliveriesDropped
        expr: |
          max by (job, webhook) (
            increase(crowdwatch_deliveries_total{job="crowdwatch", outcome="dropped"}[15m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Events for webhook {{ $labels.webhook }} were given up. Redeliver them.

      - alert: CrowdwatchWebhookDisabled
        expr: max by (job, webhook) (crowdwatch_webhook_disabled{job="crowdwatch"}) == 1
        labels: {severity: critical}
        annotations:
          summary: Webhook {{ $labels.webhook }} answered 410 and gets no more alerts.

      - alert: CrowdwatchRedisNearlyFull
        expr: |
          max by (job) (
            crowdwatch_redis_memory_bytes{job="crowdwatch"}
            / crowdwatch_redis_max_memory_bytes{job="crowdwatch"}
          ) > 0.85
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Redis is over 85% full. Raise its maxmemory.

      - alert: CrowdwatchAlertUnacknowledged
        expr: |
          max by (job) (crowdwatch_alerts_unacknowledged{job="crowdwatch", severity="critical"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Critical alerts have waited five minutes for the control room.
