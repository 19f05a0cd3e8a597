{{- $worker := list $ "worker" -}}
{{- $name := printf "%s-worker" (include "crowdwatch.name" .) -}}
{{- with .Values.worker -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crowdwatch.metadata" $worker | nindent 2 }}
spec:
  strategy:
    # There may be no spare GPU for a new worker until an old one has gone.
    rollingUpdate: {maxSurge: 1, maxUnavailable: {{ ternary 1 0 .gpu }}}
  selector:
    matchLabels:
      {{- include "crowdwatch.selector" $worker | nindent 6 }}
  template:
    {{- include "crowdwatch.pod" $worker | nindent 4 }}
---
{{- /* Each worker that goes interrupts its cameras for a moment. */}}
{{- $slowly := dict "scaleDown" (dict "stabilizationWindowSeconds" 900 "policies" (list (dict "type" "Pods" "value" 1 "periodSeconds" 300))) }}
{{- if .kedaPrometheusUrl }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "crowdwatch.metadata" $worker | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}}
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {{ toJson $slowly }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote .kedaPrometheusUrl }}
        query: 100 * sum(max by (worker) (crowdwatch_worker_load_ratio{job="{{ include "crowdwatch.job" $ }}"}))
        threshold: {{ quote .targetLoadPercent }}
        # An unknown load is not a load of zero.
        ignoreNullValues: "false"
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "crowdwatch.metadata" $worker | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  behavior: {{ toJson $slowly }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetLoadPercent }}}
{{- end }}
{{- end }}
