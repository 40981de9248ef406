{{- if .Values.admissionPolicy.enabled }}
{{- include "node-agent.policy" (dict "root" . "name" "node-agent-records") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [leases]}
  validations:
    - expression: >-
        object.metadata.name in (request.resource.resource == 'leases' ? ["node-agent"] :
        {{ include "node-agent.records" . }})
      reason: Forbidden
      message: node-agent may create only its own Lease and records
{{- end }}
