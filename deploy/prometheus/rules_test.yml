# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 5s

tests:
  - name: one replica is enough, and none is not
    interval: 5s
    input_series:
      - series: up{job="crowdwatch", instance="a"}
        values: 1x12 0x48
      - series: up{job="crowdwatch", instance="b"}
        values: 1x36 0x24
    alert_rule_test:
      - {alertname: CrowdwatchDown, eval_time: 3m}
      - alertname: CrowdwatchDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No API answers, Redis is away, or the metrics key is wrong.

  - name: a target that was never found is down too
    interval: 5s
    input_series:
      - series: crowdwatch_cameras{job="crowdwatch"}
        values: 1x12
    alert_rule_test:
      - alertname: CrowdwatchDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No API answers, Redis is away, or the metrics key is wrong.

  - name: a blind camera alerts once for two replicas, and a blink does not
    interval: 5s
    input_series:
      - series: crowdwatch_camera_up{job="crowdwatch", instance="a", camera="gate"}
        values: 1x12 0x24 1x12
      - series: crowdwatch_camera_up{job="crowdwatch", instance="b", camera="gate"}
        values: 1x12 0x24 1x12
      - series: crowdwatch_camera_up{job="crowdwatch", instance="a", camera="hall"}
        values: 1x18 0x3 1x30
    alert_rule_test:
      - {alertname: CrowdwatchCameraBlind, eval_time: 80s}
      - alertname: CrowdwatchCameraBlind
        eval_time: 110s
        exp_alerts:
          - exp_labels: {job: crowdwatch, camera: gate, severity: critical}
            exp_annotations:
              summary: Camera gate gives no count. The console says why.
      - {alertname: CrowdwatchCameraBlind, eval_time: 4m}

  - name: a camera that flaps alerts until it is deleted
    interval: 5s
    input_series:
      - series: crowdwatch_camera_up{job="crowdwatch", camera="gate"}
        values: 1x5 0 1x5 0 1x5 0 1x15 stale
    alert_rule_test:
      - {alertname: CrowdwatchCameraFlapping, eval_time: 1m}
      - alertname: CrowdwatchCameraFlapping
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crowdwatch, camera: gate, severity: warning}
            exp_annotations:
              summary: Camera gate keeps dropping out.
      - {alertname: CrowdwatchCameraFlapping, eval_time: 4m}

  - name: the only worker is overloaded, then fails
    interval: 5s
    input_series:
      - series: crowdwatch_worker_load_ratio{job="crowdwatch", worker="w1"}
        values: 0.9x12 1.3x36 0x24
      - series: crowdwatch_worker_up{job="crowdwatch", worker="w1"}
        values: 1x48 0x24
      - series: crowdwatch_workers{job="crowdwatch"}
        values: 1x48 0x24
    alert_rule_test:
      - {alertname: CrowdwatchWorkerOverloaded, eval_time: 3m}
      - alertname: CrowdwatchWorkerOverloaded
        eval_time: 210s
        exp_alerts:
          - exp_labels: {job: crowdwatch, worker: w1, severity: warning}
            exp_annotations:
              summary: Worker w1 is lowering frame rates. Add or replace a worker.
      - {alertname: CrowdwatchWorkerFailing, eval_time: 4m}
      - alertname: CrowdwatchWorkerFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: crowdwatch, worker: w1, severity: warning}
            exp_annotations:
              summary: Worker w1 hangs or has lost its GPU. Restart it.
      - {alertname: CrowdwatchNoWorkers, eval_time: 4m}
      - alertname: CrowdwatchNoWorkers
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: crowdwatch, severity: critical}
            exp_annotations:
              summary: No worker is able to count, so every camera is blind.

  - name: lag that lasts alerts, and a spike does not
    interval: 5s
    input_series:
      - series: crowdwatch_monitor_lag_seconds{job="crowdwatch"}
        values: 0.1 9 9 0.1x9 3x24
      - series: crowdwatch_camera_latency_seconds{job="crowdwatch", camera="gate"}
        values: 0.1 9 9 0.1x9 3x24
    alert_rule_test:
      - {alertname: CrowdwatchMonitorLagging, eval_time: 10s}
      - alertname: CrowdwatchMonitorLagging
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crowdwatch, severity: critical}
            exp_annotations:
              summary: The monitor is over 2 s behind, so crowd alerts open late.
      - {alertname: CrowdwatchCameraLate, eval_time: 2m}
      - alertname: CrowdwatchCameraLate
        eval_time: 150s
        exp_alerts:
          - exp_labels: {job: crowdwatch, camera: gate, severity: warning}
            exp_annotations:
              summary: The frames of camera gate take over 2 s to be counted.

  - name: a hand-over is quiet, and a loop that stays dead is not
    interval: 5s
    input_series:
      - series: crowdwatch_monitor_up{job="crowdwatch"}
        values: 1 0 0 0 1x8 0x24
      - series: crowdwatch_notifier_up{job="crowdwatch"}
        values: 1 0 0 0 1x8 0x24
      - series: crowdwatch_loop_up{job="crowdwatch", instance="a", loop="monitor"}
        values: 1 0 0 0 1x8 0x24
    alert_rule_test:
      - {alertname: CrowdwatchMonitorDown, eval_time: 15s}
      - alertname: CrowdwatchMonitorDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crowdwatch, severity: critical}
            exp_annotations:
              summary: No monitor runs, so no crowd alert can open. Restart the API.
      - {alertname: CrowdwatchNotifierDown, eval_time: 15s}
      - alertname: CrowdwatchNotifierDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crowdwatch, severity: critical}
            exp_annotations:
              summary: No notifier runs, so no alert is delivered. Restart the API.
      - {alertname: CrowdwatchLoopDead, eval_time: 15s}
      - alertname: CrowdwatchLoopDead
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crowdwatch, instance: a, loop: monitor, severity: warning}
            exp_annotations:
              summary: The monitor of a has died or hangs. Restart it.

  - name: a queue that stands still alerts, and a busy one does not
    interval: 5s
    input_series:
      - series: crowdwatch_deliveries_pending{job="crowdwatch", webhook="room"}
        values: 0x12 2x24 0x12
      - series: crowdwatch_deliveries_total{job="crowdwatch", webhook="room", outcome="delivered"}
        values: 5x37 7x12
      - series: crowdwatch_deliveries_pending{job="crowdwatch", webhook="busy"}
        values: 3x50
      - series: crowdwatch_deliveries_total{job="crowdwatch", webhook="busy", outcome="delivered"}
        values: 0+2x50
    alert_rule_test:
      - {alertname: CrowdwatchDeliveriesFailing, eval_time: 80s}
      - alertname: CrowdwatchDeliveriesFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crowdwatch, webhook: room, severity: critical}
            exp_annotations:
              summary: Alerts are waiting for webhook room, and none gets through.
      - {alertname: CrowdwatchDeliveriesFailing, eval_time: 4m}

  - name: a receiver answers 410, and its events are given up
    interval: 5s
    input_series:
      - series: crowdwatch_webhook_disabled{job="crowdwatch", webhook="room"}
        values: 0x12 1x24
      - series: crowdwatch_deliveries_total{job="crowdwatch", webhook="room", outcome="dropped"}
        values: 4x12 6x24
    alert_rule_test:
      - {alertname: CrowdwatchWebhookDisabled, eval_time: 1m}
      - alertname: CrowdwatchWebhookDisabled
        eval_time: 70s
        exp_alerts:
          - exp_labels: {job: crowdwatch, webhook: room, severity: critical}
            exp_annotations:
              summary: Webhook room answered 410 and gets no more alerts.
      - {alertname: CrowdwatchDeliveriesDropped, eval_time: 1m}
      - alertname: CrowdwatchDeliveriesDropped
        eval_time: 70s
        exp_alerts:
          - exp_labels: {job: crowdwatch, webhook: room, severity: critical}
            exp_annotations:
              summary: Events for webhook room were given up. Redeliver them.

  - name: Redis fills
    interval: 5s
    input_series:
      - series: crowdwatch_redis_memory_bytes{job="crowdwatch"}
        values: 80x24 90x24
      - series: crowdwatch_redis_max_memory_bytes{job="crowdwatch"}
        values: 100x49
    alert_rule_test:
      - {alertname: CrowdwatchRedisNearlyFull, eval_time: 2m}
      - alertname: CrowdwatchRedisNearlyFull
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: crowdwatch, severity: warning}
            exp_annotations:
              summary: Redis is over 85% full. Raise its maxmemory.

  - name: only critical alerts must be acknowledged
    interval: 5s
    input_series:
      - series: crowdwatch_alerts_unacknowledged{job="crowdwatch", severity="warning"}
        values: 1x150
      - series: crowdwatch_alerts_unacknowledged{job="crowdwatch", severity="critical"}
        values: 0x24 1x125
    alert_rule_test:
      - {alertname: CrowdwatchAlertUnacknowledged, eval_time: 6m}
      - alertname: CrowdwatchAlertUnacknowledged
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: crowdwatch, severity: critical}
            exp_annotations:
              summary: Critical alerts have waited five minutes for the control room.
