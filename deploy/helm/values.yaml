image:
  # Where the images built from the Dockerfile were pushed.
  repository: crowdwatch
  # Empty for the chart's appVersion. GPU workers use this tag with `-cuda` added.
  tag: ""
  pullSecrets: []

# A Secret with api-key, metrics-key, secret-key, and redis-password or, with `redis.enabled`
# off, redis-url. Empty to have one generated.
existingSecret: ""

# The time zone of schedules, such as Europe/London.
timezone: UTC

# What `--config` takes: cameras and webhooks.
config: {}

# For the API and the workers: settings, and volumes such as one with a model file.
env: {}
envFrom: []
volumes: []
volumeMounts: []

api:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []

worker:
  # Each worker requests this many cores, and runs as many threads.
  cores: 2
  memory: 3Gi
  # Gives each worker one NVIDIA GPU.
  gpu: false
  runtimeClassName: ""
  minReplicas: 2
  maxReplicas: 8
  targetLoadPercent: 70
  # With Prometheus's URL, KEDA scales on the load that workers report. Without, it is CPU use.
  kedaPrometheusUrl: ""
  nodeSelector: {}
  tolerations: []

redis:
  enabled: true
  image: redis:8.2
  maxmemory: 2gb
  storage: 10Gi
  storageClassName: ""
  resources:
    requests: {cpu: 250m, memory: 2Gi}

ingress:
  # Empty for no Ingress.
  host: ""
  className: ""
  tlsSecretName: ""
  annotations: {}

# A ServiceMonitor and alert rules for the Prometheus Operator, and dashboards for Grafana's sidecar.
monitoring:
  enabled: false
  # Those by which the site's Prometheus selects them.
  labels: {}
