apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-agent
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
  {{- with .Values.node.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
# RBAC cannot say "its own Node". The admission policies do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: node-agent
  labels: {{- include "node-agent.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  {{- if eq .Values.nodeAddresses "manage" }}
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- end }}
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: node-agent
  labels: {{- include "node-agent.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: node-agent}
subjects:
  - {kind: ServiceAccount, name: node-agent, namespace: {{ .Release.Namespace }}}
