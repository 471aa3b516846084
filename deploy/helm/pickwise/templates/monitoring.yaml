{{- if .Values.monitoring.enabled }}
{{- $name := include "pickwise.name" . }}
{{- $labels := merge (include "pickwise.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  # The alerts look for job="pickwise".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "pickwise.server" . | nindent 6 }}
  endpoints:
    - port: http
      authorization:
        credentials: {name: {{ quote .Values.auth.secretName }}, key: {{ quote .Values.monitoring.tokenKey }}}
      {{- if .Values.tls.secretName }}
      scheme: https
      tlsConfig: {{ toJson .Values.monitoring.tlsConfig }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels:
    {{- include "pickwise.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  pickwise.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
