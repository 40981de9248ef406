{{- if and .Values.admissionPolicy.enabled .Values.leader.split }}
{{- include "node-agent.policy" (dict "root" . "name" "node-agent-events") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: ["", events.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [events]}
  variables:
    - name: subjects # the two APIs name this field differently
      expression: >-
        [dyn(object), dyn(oldObject)].filter(e, e != null).map(e, has(e.regarding) ? e.regarding : e.involvedObject)
  validations:
    - expression: >-
        {{ include "node-agent.cel.mayLead" . }} ||
        variables.subjects.all(s, s.kind == 'Node' &&
        s.name == {{ include "node-agent.cel.callerNode" . }})
      reason: Forbidden
      message: node-agent on a node may write only Events about that Node
{{- end }}
