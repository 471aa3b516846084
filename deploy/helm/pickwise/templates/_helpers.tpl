{{- define "pickwise.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "pickwise.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "pickwise.server" -}}
{{ include "pickwise.labels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{/* Not empty if pods on several nodes can share the state. */}}
{{- define "pickwise.shared" -}}
{{- if and .Values.redis.secretName (eq .Values.volume.accessMode "ReadWriteMany") }}yes{{ end -}}
{{- end -}}

{{- define "pickwise.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end -}}

{{- define "pickwise.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "pickwise.volumes" -}}
- {name: tmp, emptyDir: {}}
- name: data
  persistentVolumeClaim:
    claimName: {{ .Values.volume.existingClaim | default (include "pickwise.name" .) | quote }}
{{- end -}}

{{- define "pickwise.mounts" -}}
- {name: tmp, mountPath: /tmp}
- {name: data, mountPath: /data}
{{- end -}}

{{- define "pickwise.storeEnv" -}}
- {name: PICKWISE_DATA_DIR, value: /data}
{{- with .Values.redis }}{{ if .secretName }}
- name: PICKWISE_REDIS_URL
  valueFrom:
    secretKeyRef: {name: {{ quote .secretName }}, key: {{ quote .urlKey }}}
{{- end }}{{ end }}
{{- end -}}

{{/* The kubelet has no client certificate, so under mutual TLS it can only try the port. */}}
{{- define "pickwise.probe" -}}
{{- if .tls.mutual -}}
tcpSocket: {port: http}
{{- else -}}
httpGet: {port: http, path: {{ .path }}, scheme: {{ empty .tls.secretName | ternary "HTTP" "HTTPS" }}}
{{- end }}
timeoutSeconds: 5
{{- end -}}
