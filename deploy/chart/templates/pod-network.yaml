{{- with .Values.podNetwork }}
{{- if or .cidrs .routes }}
{{- if and .cidrs $.Values.admissionPolicy.enabled (not $.Values.leader.split) }}
{{- fail "with podNetwork.cidrs, only the leader may write a Node's pod ranges, and in one DaemonSet every node's token is the leader's: set leader.split=true" }}
{{- end }}
{{- if and $.Values.leader.split (not $.Values.leader.hostNetwork) }}
{{- fail "with podNetwork, no pod has a network until the leader has run: set leader.hostNetwork=true" }}
{{- end }}
{{- $account := include "node-agent.leaderAccount" $ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: node-agent-pod-network
  labels: {{- include "node-agent.labels" $ | nindent 4 }}
rules:
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list]
  {{- if .routes }}
  # For the condition NetworkUnavailable.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: node-agent-pod-network
  labels: {{- include "node-agent.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: node-agent-pod-network}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $.Release.Namespace }}}
{{- if .cidrs }}
---
# Its mirror pod shows whether kube-controller-manager allots ranges too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: node-agent-pod-network
  namespace: kube-system
  labels: {{- include "node-agent.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: node-agent-pod-network
  namespace: kube-system
  labels: {{- include "node-agent.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: node-agent-pod-network}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- if $.Values.admissionPolicy.enabled }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-pod-ranges
  labels: {{- include "node-agent.labels" $ | nindent 4 }}
spec:
  policyName: node-agent-pod-ranges
  validationActions: [Deny]
---
# NodeRestriction lets a kubelet choose its own range, and so claim another node's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-pod-ranges
  labels: {{- include "node-agent.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-a-kubelet
      expression: "'system:nodes' in request.userInfo.groups"
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [nodes]}
  validations:
    - expression: >-
        object.?spec.?podCIDRs.orValue([]) == (oldObject == null ? [] : oldObject.?spec.?podCIDRs.orValue([]))
      reason: Forbidden
      message: a kubelet may not set a Node's pod ranges
{{- end }}
{{- end }}
{{- end }}
