global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The API serves the whole site's series, those of the workers too.
  - job_name: crowdwatch
    authorization:
      credentials_file: /run/secrets/metrics_key
    static_configs:
      - targets: ["api:8000"]
