{{- if .Values.backup.schedule }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "pickwise.name" . }}-backup
  labels: {{- include "pickwise.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.backup.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          {{- include "pickwise.pod" . | nindent 10 }}
          restartPolicy: Never
          {{- if not (include "pickwise.shared" .) }}
          # SQLite and a ReadWriteOnce volume can each be shared only within a node.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {{- include "pickwise.server" . | nindent 22 }}
          {{- end }}
          containers:
            - name: backup
              {{- include "pickwise.container" . | nindent 14 }}
              command:
                - sh
                - -ec
                - |
                  pickwise backup "/backups/pickwise-`date -u +%Y%m%dT%H%M%SZ`.zip"
                  find /backups -maxdepth 1 -name 'pickwise-*.zip' -mtime +{{ int .Values.backup.keepDays }} -delete
              env: {{- include "pickwise.storeEnv" . | nindent 16 }}
              resources: {{ toJson .Values.backup.resources }}
              volumeMounts:
                {{- include "pickwise.mounts" . | nindent 16 }}
                - {name: backups, mountPath: /backups}
          volumes:
            {{- include "pickwise.volumes" . | nindent 12 }}
            - name: backups
              persistentVolumeClaim:
                claimName: {{ required "backup.schedule needs backup.claim" .Values.backup.claim | quote }}
{{- end }}
