apiVersion: 1
providers:
  - name: crowdwatch
    folder: crowdwatch
    type: file
    options:
      path: /etc/grafana/dashboards
