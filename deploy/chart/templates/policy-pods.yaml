{{- if .Values.admissionPolicy.enabled }}
{{- include "node-agent.policy" (dict "root" . "name" "node-agent-pods") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}
  variables:
    - name: oldConditions
      expression: oldObject.status.?conditions.orValue([])
    - name: conditions
      expression: object.status.?conditions.orValue([])
    - name: opened # the types of the conditions that the request sets to True
      expression: variables.conditions.filter(c, !(c in variables.oldConditions) && c.status == 'True').map(c, c.type)
    # The keys that the request changes in each of these.
    {{- range list "metadata" "status" }}
    {{- include "node-agent.cel.changed" . | nindent 4 }}
    {{- end }}
  validations:
    # A pod's labels and addresses decide which Services send to it, and where.
    - expression: >-
        variables.metadata.all(k, k in [{{ include "node-agent.cel.bookkeeping" . }}]) && variables.status.all(k, k == 'conditions')
      reason: Forbidden
      message: node-agent may change nothing of a Pod but its conditions
    - expression: >-
        variables.opened.all(t, t == 'dualstack-agent.io/target-healthy' || t.startsWith('target-health.elbv2.k8s.aws/')) &&
        variables.conditions.all(c, c in variables.oldConditions || c.status == 'True') &&
        variables.oldConditions.all(c, c in variables.conditions || c.type in variables.opened)
      reason: Forbidden
      message: node-agent may only open its own readiness gate, and those of the AWS Load Balancer Controller
{{- end }}
