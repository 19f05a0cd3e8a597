{{- $api := list $ "api" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crowdwatch.metadata" $api | nindent 2 }}
spec:
  replicas: {{ .Values.api.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "crowdwatch.selector" $api | nindent 6 }}
  template:
    {{- include "crowdwatch.pod" $api | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "crowdwatch.metadata" $api | nindent 2 }}
spec:
  selector:
    {{- include "crowdwatch.selector" $api | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# A Secret, because cameras' passwords may stand in it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "crowdwatch.metadata" (list $ "config") | nindent 2 }}
data:
  config.yaml: {{ toYaml .Values.config | b64enc | quote }}
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "crowdwatch.metadata" $api | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "crowdwatch.name" $ }}-api, port: {name: http}}
{{- end }}
{{- end }}
