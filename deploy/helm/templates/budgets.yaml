{{- range $role := list "api" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "crowdwatch.metadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "crowdwatch.selector" (list $ $role) | nindent 6 }}
{{- end }}
