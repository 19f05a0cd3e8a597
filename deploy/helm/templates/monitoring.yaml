{{- if and .Values.worker.kedaPrometheusUrl (not .Values.monitoring.enabled) }}
{{- fail "worker.kedaPrometheusUrl needs monitoring.enabled, which gives Prometheus the load" }}
{{- end }}
{{- if .Values.monitoring.enabled }}
{{- $name := include "crowdwatch.name" . }}
{{- $job := include "crowdwatch.job" . -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels:
      {{- include "crowdwatch.selector" (list $ "api") | nindent 6 }}
  endpoints:
    - port: http
      interval: 5s
      authorization:
        credentials: {name: {{ include "crowdwatch.secret" . | quote }}, key: metrics-key}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  {{- .Files.Get "files/rules.yml" | replace "job=\"crowdwatch\"" (printf "job=%q" $job) | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboards
  labels: {grafana_dashboard: "1"}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  crowdwatch-{{ base $path }}: {{ $.Files.Get $path | quote }}
  {{- end }}
{{- end }}
