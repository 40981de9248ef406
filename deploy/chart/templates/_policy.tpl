{{/* The binding and the head of a policy, up to its resource rules. Takes root and name. */}}
{{- define "node-agent.policy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "node-agent.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "node-agent.labels" .root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        {{ include "node-agent.cel.isNode" .root }}
        {{- if .root.Values.leader.split }} ||
        {{ include "node-agent.cel.mayLead" .root }}
        {{- end }}
{{- end }}

{{- define "node-agent.cel.isNode" -}}
request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:node-agent'
{{- end }}

{{- define "node-agent.cel.mayLead" -}}
request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "node-agent.leaderAccount" . }}'
{{- end }}

{{/* The node that the caller's token is bound to. Empty for a token from a Secret, or an unbound one. */}}
{{- define "node-agent.cel.callerNode" -}}
request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
{{- end }}

{{- define "node-agent.cel.managed" -}}
oldObject.metadata.?annotations[?'dualstack-agent.io/managed'].orValue('') == 'true'
{{- end }}

{{- define "node-agent.cel.ready" -}}
oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
{{- end }}

{{/*
A variable that lists the keys which the request adds, changes or removes under a path.
Comparing every key, rather than known ones, also protects fields that later releases of Kubernetes add.
*/}}
{{- define "node-agent.cel.changed" -}}
- name: {{ splitList "." . | last }}
  expression: >-
    [dyn(oldObject).?{{ . }}.orValue({})].map(was, [dyn(object).?{{ . }}.orValue({})].map(now,
    now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
{{- end }}

{{/* The metadata that the API server itself changes. */}}
{{- define "node-agent.cel.bookkeeping" -}}
'resourceVersion', 'generation', 'managedFields'
{{- end }}
