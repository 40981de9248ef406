{{- with .Values.monitoring.podMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: node-agent
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (include "node-agent.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "node-agent.labels" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .interval }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
{{- end }}

{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: node-agent
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (include "node-agent.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec: {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-agent-dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (include "node-agent.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
data:
  node-agent.json: | {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
