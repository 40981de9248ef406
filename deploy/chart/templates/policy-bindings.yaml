{{- if .Values.admissionPolicy.enabled }}
{{- include "node-agent.policy" (dict "root" . "name" "node-agent-bindings") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [elbv2.k8s.aws], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [targetgroupbindings]}
  variables:
    {{- include "node-agent.cel.changed" "metadata" | nindent 4 }}
  validations:
    - expression: oldObject.metadata.?labels[?'service.k8s.aws/stack-name'].hasValue()
      reason: Forbidden
      message: node-agent may touch only the TargetGroupBindings that were made for a Service's NLB
    - expression: >-
        request.operation == 'DELETE' || object.spec == oldObject.spec &&
        variables.metadata.all(k, k in ['finalizers', {{ include "node-agent.cel.bookkeeping" . }}]) &&
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]).filter(f, f != 'elbv2.k8s.aws/resources')
      reason: Forbidden
      message: node-agent may only take the finalizer of the AWS Load Balancer Controller off a TargetGroupBinding
{{- end }}
