{{- if not .Values.existingSecret }}
{{- if not .Values.redis.enabled }}
{{- fail "with redis.enabled off, set existingSecret to a Secret that also holds redis-url" }}
{{- end }}
{{- $name := include "crowdwatch.secret" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  annotations:
    # Redis's volume outlives the release, and cannot be read without the secret key.
    helm.sh/resource-policy: keep
data:
  {{- range list "api-key" "metrics-key" "secret-key" "redis-password" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 43 | b64enc) | quote }}
  {{- end }}
{{- end }}
