{{- if .Values.leader.split -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-agent-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
  {{- with .Values.leader.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: node-agent-leader
  labels: {{- include "node-agent.labels" . | nindent 4 }}
rules:
  # patch and delete are for the Nodes of stopped and terminated instances.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # For pod targets and readiness gates.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Adopting an NLB of the AWS Load Balancer Controller removes its bindings.
  - apiGroups: [elbv2.k8s.aws]
    resources: [targetgroupbindings]
    verbs: [list, update, delete]
  # Its UID tells this cluster's AWS resources from those of a namesake.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: node-agent-leader
  labels: {{- include "node-agent.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: node-agent-leader}
subjects:
  - {kind: ServiceAccount, name: {{ include "node-agent.leaderAccount" . }}, namespace: {{ .Release.Namespace }}}
---
# RBAC cannot limit create by name. The admission policy node-agent-records does.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: node-agent-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [node-agent]
    verbs: [get, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ include "node-agent.records" . }}
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: node-agent-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: node-agent-leader}
subjects:
  - {kind: ServiceAccount, name: {{ include "node-agent.leaderAccount" . }}, namespace: {{ .Release.Namespace }}}
