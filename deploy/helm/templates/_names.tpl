{{- define "crowdwatch.name" -}}
{{- $name := ternary .Release.Name (printf "%s-crowdwatch" .Release.Name) (contains "crowdwatch" .Release.Name) -}}
{{- $name | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "crowdwatch.secret" -}}
{{- .Values.existingSecret | default (include "crowdwatch.name" .) -}}
{{- end }}

{{/* Prometheus's `job`, which keeps the series of two releases apart. */}}
{{- define "crowdwatch.job" -}}
{{- .Release.Namespace }}/{{ include "crowdwatch.name" . -}}
{{- end }}

{{/* The rest take (list $ role). */}}
{{- define "crowdwatch.selector" -}}
app.kubernetes.io/name: crowdwatch
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "crowdwatch.metadata" -}}
name: {{ include "crowdwatch.name" (first .) }}-{{ last . }}
labels:
  {{- include "crowdwatch.selector" . | nindent 2 }}
{{- end }}
