{{- if .Values.readinessGatePolicy.enabled }}
{{- $version := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $version = . }}
{{- end }}
{{- end }}
{{- if not $version }}
{{- fail "readinessGatePolicy.enabled needs the MutatingAdmissionPolicy API, which Kubernetes serves from 1.36, and from 1.34 if it is turned on. Without it, put the gate in the pods' templates. To render with no cluster, add --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: node-agent-readiness-gate
  labels: {{- include "node-agent.labels" . | nindent 4 }}
spec:
  policyName: node-agent-readiness-gate
  # With no namespace here, the policy runs once for each Service in the pod's own.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  {{- with .Values.readinessGatePolicy.namespaceSelector }}
  matchResources:
    namespaceSelector: {{- toYaml . | nindent 6 }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: node-agent-readiness-gate
  labels: {{- include "node-agent.labels" . | nindent 4 }}
spec:
  # A pod without the gate is better than no pod.
  failurePolicy: Ignore
  # A later webhook may add the labels that a Service selects.
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: v1, kind: Service}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    # The leader writes this condition only on Services whose target groups it keeps, however they ask for that.
    - name: service-of-the-agent
      expression: >-
        params.?status.?conditions.orValue([]).exists(c, c.type == 'dualstack-agent.io/TargetsSynced')
    - name: service-selects-the-pod
      expression: >-
        has(params.spec.selector) &&
        params.spec.selector.all(k, object.metadata.?labels[?k] == optional.of(params.spec.selector[k]))
    - name: pod-has-not-opted-out
      expression: >-
        object.metadata.?labels[?'dualstack-agent.io/readiness-gate'].orValue('').lowerAscii() != 'false'
    - name: pod-lacks-the-gate
      expression: >-
        !object.spec.?readinessGates.orValue([]).exists(g, g.conditionType == 'dualstack-agent.io/target-healthy')
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.spec.readinessGates) ?
          [JSONPatch{op: 'add', path: '/spec/readinessGates/-', value: {'conditionType': 'dualstack-agent.io/target-healthy'}}] :
          [JSONPatch{op: 'add', path: '/spec/readinessGates', value: [{'conditionType': 'dualstack-agent.io/target-healthy'}]}]
{{- end }}
