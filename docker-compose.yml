# Start it with deploy/up, which writes the secrets to .env. See docs/deployment.md.
name: crowdwatch

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-crowdwatch: &crowdwatch
  <<: *service
  build:
    context: .
    target: cpu
  init: true
  read_only: true
  tmpfs: [/tmp, "/data:uid=10001,gid=10001"]
  volumes: ["./site:/site:ro"]
  networks: [default, store]
  stop_grace_period: 20s
  depends_on:
    redis:
      condition: service_healthy

x-store: &store
  CROWDWATCH_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/up}@redis:6379
  CROWDWATCH_SECRET_KEY: ${CROWDWATCH_SECRET_KEY:?run deploy/up}

services:
  api:
    <<: *crowdwatch
    command: [api]
    env_file:
      - path: .env
        required: false
    environment:
      <<: *store
      CROWDWATCH_API_KEY: ${CROWDWATCH_API_KEY:?run deploy/up}
      CROWDWATCH_METRICS_KEY: ${CROWDWATCH_METRICS_KEY:?run deploy/up}
      # In .env, these two choose the published address.
      CROWDWATCH_HOST: 0.0.0.0
      CROWDWATCH_PORT: 8000
    ports: ["${CROWDWATCH_HOST:-127.0.0.1}:${CROWDWATCH_PORT:-8000}:8000"]

  worker:
    <<: *crowdwatch
    command: [worker]
    environment:
      <<: *store
      CROWDWATCH_LOG_LEVEL:
      CROWDWATCH_MEDIA_DIR:
      CROWDWATCH_MODEL:
      CROWDWATCH_THREADS:
    deploy:
      replicas: ${WORKERS:-1}

  redis:
    <<: *service
    image: redis:8.2
    user: redis
    # Through standard input, so that the password is in no list of processes.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        dir /data
        save ""
        appendonly yes
        appendfsync always
        maxmemory ${REDIS_MAXMEMORY:-0}
        maxmemory-policy noeviction
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/up}
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  # Prometheus and Alertmanager have no sign-in, so they are reached only through Grafana.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=0.0.0.0:9090
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics_key]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      - --cluster.listen-address=
    volumes: ["./deploy/prometheus:/etc/alertmanager:ro", "alertmanager:/alertmanager"]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/up}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET_KEY:?run deploy/up}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/crowd-safety.json
      # Grafana would otherwise call out for each of these.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["${GRAFANA_HOST:-127.0.0.1}:${GRAFANA_PORT:-3000}:3000"]

networks:
  store:
    internal: true

secrets:
  metrics_key:
    environment: CROWDWATCH_METRICS_KEY

volumes:
  redis:
  prometheus:
  alertmanager:
  grafana:
