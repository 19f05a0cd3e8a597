{{/* What every pod's spec holds. It takes the user's id. */}}
{{- define "crowdwatch.confined" -}}
automountServiceAccountToken: false
# A Service named crowdwatch would otherwise set CROWDWATCH_PORT to a URL.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "crowdwatch.unprivileged" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A variable from the Secret: (list $ variable key). */}}
{{- define "crowdwatch.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {name: {{ include "crowdwatch.secret" (first .) | quote }}, key: {{ last . }}}
{{- end }}

{{/* The pod of the API or of a worker: (list $ role). */}}
{{- define "crowdwatch.pod" -}}
{{- $root := first . }}
{{- $role := last . }}
{{- $values := $root.Values }}
{{- $own := get $values $role }}
{{- $api := eq $role "api" }}
{{- $name := include "crowdwatch.name" $root -}}
metadata:
  labels:
    {{- include "crowdwatch.selector" . | nindent 4 }}
  {{- if $api }}
  annotations:
    checksum/config: {{ toYaml $values.config | sha256sum | quote }}
  {{- end }}
spec:
  {{- include "crowdwatch.confined" 10001 | nindent 2 }}
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  {{- with $own.runtimeClassName }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "crowdwatch.selector" . | nindent 10 }}
  containers:
    - name: {{ $role }}
      image: "{{ $values.image.repository }}:{{ $values.image.tag | default $root.Chart.AppVersion }}{{ if $own.gpu }}-cuda{{ end }}"
      args: [{{ $role }}]
      {{- include "crowdwatch.unprivileged" . | nindent 6 }}
      ports:
        - {name: http, containerPort: 8000}
      envFrom: {{ toJson $values.envFrom }}
      env:
        {{- if $values.redis.enabled }}
        {{- include "crowdwatch.secretVariable" (list $root "REDIS_PASSWORD" "redis-password") | nindent 8 }}
        - {name: CROWDWATCH_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@{{ $name }}-redis:6379"}
        {{- else }}
        {{- include "crowdwatch.secretVariable" (list $root "CROWDWATCH_REDIS_URL" "redis-url") | nindent 8 }}
        {{- end }}
        {{- include "crowdwatch.secretVariable" (list $root "CROWDWATCH_SECRET_KEY" "secret-key") | nindent 8 }}
        {{- $settings := dict "CROWDWATCH_THREADS" ($own.cores | default 1) }}
        {{- if $api }}
        {{- include "crowdwatch.secretVariable" (list $root "CROWDWATCH_API_KEY" "api-key") | nindent 8 }}
        {{- include "crowdwatch.secretVariable" (list $root "CROWDWATCH_METRICS_KEY" "metrics-key") | nindent 8 }}
        {{- $_ := set $settings "CROWDWATCH_TIMEZONE" $values.timezone }}
        {{- $_ = set $settings "CROWDWATCH_CONFIG" "/etc/crowdwatch/config.yaml" }}
        {{- with $values.ingress.host }}
        {{- $_ = set $settings "CROWDWATCH_PUBLIC_URL" (printf "https://%s" .) }}
        {{- end }}
        {{- end }}
        {{- range $variable, $value := mergeOverwrite $settings $values.env }}
        - {name: {{ quote $variable }}, value: {{ quote $value }}}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 2
        timeoutSeconds: 5
        failureThreshold: 150
      # /healthz leaves Redis out, because a restart would not mend that.
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 5
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- if $api }}
      # Time for the Service to stop sending requests here.
      lifecycle:
        preStop:
          exec: {command: [sleep, "3"]}
      resources: {{ toJson $own.resources }}
      {{- else }}
      resources:
        requests:
          cpu: {{ quote $own.cores }}
          memory: {{ quote $own.memory }}
        limits:
          memory: {{ quote $own.memory }}
          {{- if $own.gpu }}
          nvidia.com/gpu: 1
          {{- end }}
      {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: data, mountPath: /data}
        {{- if $api }}
        - {name: config, mountPath: /etc/crowdwatch, readOnly: true}
        {{- end }}
        {{- range $values.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: data, emptyDir: {}}
    {{- if $api }}
    - {name: config, secret: {secretName: {{ $name }}-config}}
    {{- end }}
    {{- range $values.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
