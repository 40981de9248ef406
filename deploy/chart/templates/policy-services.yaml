{{- if .Values.admissionPolicy.enabled }}
{{- include "node-agent.policy" (dict "root" . "name" "node-agent-services") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services, services/status]}
  variables:
    # The keys that the request changes in each of these.
    {{- range list "metadata" "metadata.annotations" }}
    {{- include "node-agent.cel.changed" . | nindent 4 }}
    {{- end }}
  validations:
    - expression: object.spec == oldObject.spec
      reason: Forbidden
      message: node-agent may not change a Service's spec
    - expression: >-
        variables.metadata.all(k, k in ['annotations', 'finalizers', {{ include "node-agent.cel.bookkeeping" . }}])
      reason: Forbidden
      message: node-agent may change no metadata of a Service but annotations and finalizers
    - expression: >-
        variables.annotations.all(k, k in [
        'dualstack-agent.io/global-accelerator-dns-name', 'dualstack-agent.io/global-accelerator-addresses'])
      reason: Forbidden
      messageExpression: >-
        'node-agent may change only the annotations that describe an accelerator; this changes ' + variables.annotations.join(', ')
    - expression: >-
        object.metadata.?finalizers.orValue([]).filter(f, f != 'dualstack-agent.io/cleanup') ==
        oldObject.metadata.?finalizers.orValue([]).filter(f, f != 'dualstack-agent.io/cleanup' &&
        (f in object.metadata.?finalizers.orValue([]) || !(f in ['service.kubernetes.io/load-balancer-cleanup', 'service.k8s.aws/resources'])))
      reason: Forbidden
      message: node-agent may add only its own finalizer, and remove only that and those of the controllers whose NLBs it adopts
    # kube-proxy would send the cluster's traffic for such an address to the Service (CVE-2020-8554).
    - expression: >-
        object.status.?loadBalancer.?ingress.orValue([]).all(i,
        !has(i.ip) || i in oldObject.status.?loadBalancer.?ingress.orValue([]))
      reason: Forbidden
      message: node-agent may put only host names in a Service's status, not addresses
{{- end }}
