{{- $redis := list $ "redis" -}}
{{- if .Values.redis.enabled -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "crowdwatch.metadata" $redis | nindent 2 }}
spec:
  serviceName: {{ include "crowdwatch.name" . }}-redis
  selector:
    matchLabels:
      {{- include "crowdwatch.selector" $redis | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "crowdwatch.selector" $redis | nindent 8 }}
    spec:
      {{- include "crowdwatch.confined" 999 | nindent 6 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          {{- include "crowdwatch.unprivileged" . | nindent 10 }}
          # Through standard input, so that the password is in no list of processes.
          command:
            - sh
            - -c
            - |
              exec redis-server - <<END
              bind * -::*
              port 6379
              requirepass "$REDISCLI_AUTH"
              dir /data
              save ""
              appendonly yes
              appendfsync always
              maxmemory {{ .Values.redis.maxmemory }}
              maxmemory-policy noeviction
              END
          env:
            {{- include "crowdwatch.secretVariable" (list $ "REDISCLI_AUTH" "redis-password") | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe:
            exec: {command: [sh, -c, "redis-cli -p 6379 ping | grep -q PONG"]}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.redis.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.redis.storage }}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "crowdwatch.metadata" $redis | nindent 2 }}
spec:
  selector:
    {{- include "crowdwatch.selector" $redis | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "crowdwatch.metadata" $redis | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "crowdwatch.selector" $redis | nindent 6 }}
  ingress:
    - ports: [{port: redis}]
      from:
        {{- range $role := list "api" "worker" }}
        - podSelector:
            matchLabels:
              {{- include "crowdwatch.selector" (list $ $role) | nindent 14 }}
        {{- end }}
{{- end }}
