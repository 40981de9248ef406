{{- if .Values.admissionPolicy.enabled }}
{{- $manage := eq .Values.nodeAddresses "manage" }}
{{- $cidrs := .Values.podNetwork.cidrs }}
{{- $routes := .Values.podNetwork.routes }}
{{- include "node-agent.policy" (dict "root" . "name" "node-agent-nodes") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  variables:
    - name: own
      expression: >-
        {{ include "node-agent.cel.isNode" . }} &&
        {{ include "node-agent.cel.callerNode" . }} == oldObject.metadata.name
    - name: provider # whether the caller is this Node's cloud provider
      expression: {{ ternary "variables.own" "'false'" $manage }}
    - name: lifecycle # whether the caller looks after the end of this Node
      expression: >-
        {{ include "node-agent.cel.mayLead" . }} &&
        {{ include "node-agent.cel.managed" . }}
    {{- if or $cidrs $routes }}
    - name: network # whether the caller keeps the pod network
      expression: >-
        {{ include "node-agent.cel.mayLead" . }}
    {{- end }}
    - name: ready
      expression: >-
        {{ include "node-agent.cel.ready" . }}
    - name: oldTaints
      expression: oldObject.spec.?taints.orValue([])
    - name: taints
      expression: object.spec.?taints.orValue([])
    # The keys that the request changes in each of these.
    {{- range list "metadata" "metadata.annotations" "metadata.labels" "spec" "status" }}
    {{- include "node-agent.cel.changed" . | nindent 4 }}
    {{- end }}
  validations:
    - expression: variables.own || variables.lifecycle{{ if or $cidrs $routes }} || variables.network{{ end }}
      reason: Forbidden
      message: node-agent may change only the Node that its pod's token is bound to
    - expression: >-
        variables.metadata.all(k, k in ['annotations', 'labels', {{ include "node-agent.cel.bookkeeping" . }}])
      reason: Forbidden
      message: node-agent may change no metadata of a Node but annotations and labels
    - expression: >-
        variables.annotations.all(k,
        variables.own && k in ['dualstack-agent.io/node-ips', 'dualstack-agent.io/instance-id', 'dualstack-agent.io/draining'] ||
        variables.provider && k == 'dualstack-agent.io/managed')
      reason: Forbidden
      messageExpression: >-
        'node-agent may change only its own annotations, on its own Node; this changes ' + variables.annotations.join(', ')
    - expression: >-
        variables.labels.all(k, variables.provider && k in [
        'topology.kubernetes.io/zone', 'topology.kubernetes.io/region', 'topology.k8s.aws/zone-id',
        'node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type',
        'failure-domain.beta.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/region'])
      reason: Forbidden
      messageExpression: >-
        'node-agent may change only topology and instance type labels, on its own Node, with nodeAddresses=manage; this changes ' +
        variables.labels.join(', ')
    - expression: variables.spec.all(k, k == 'taints' || variables.provider && k == 'providerID'{{ if $cidrs }} || variables.network && k in ['podCIDR', 'podCIDRs']{{ end }})
      reason: Forbidden
      message: node-agent may change nothing in a Node's spec but taints and, on its own Node with nodeAddresses=manage, providerID{{ if $cidrs }} and, as the leader, pod ranges{{ end }}
    - expression: variables.status.all(k, variables.provider && k == 'addresses'{{ if $routes }} || variables.network && k == 'conditions'{{ end }})
      reason: Forbidden
      message: node-agent may change nothing in a Node's status but addresses, on its own Node, with nodeAddresses=manage{{ if $routes }} and, as the leader, conditions{{ end }}
    {{- if $routes }}
    - expression: >-
        object.status.?conditions.orValue([]).filter(c, c.type != 'NetworkUnavailable') ==
        oldObject.status.?conditions.orValue([]).filter(c, c.type != 'NetworkUnavailable')
      reason: Forbidden
      message: node-agent may change no condition of a Node but NetworkUnavailable
    {{- end }}
    - expression: >-
        variables.oldTaints.all(t, t in variables.taints ||
        variables.provider && t.key == 'node.cloudprovider.kubernetes.io/uninitialized' ||
        variables.lifecycle && t.key == 'node.cloudprovider.kubernetes.io/shutdown')
      reason: Forbidden
      message: node-agent may remove only its own Node's uninitialized taint and, as the leader, the shutdown taint
    - expression: >-
        variables.taints.all(t, t in variables.oldTaints ||
        variables.lifecycle && !variables.ready && t.key == 'node.cloudprovider.kubernetes.io/shutdown' && t.effect == 'NoSchedule')
      reason: Forbidden
      message: node-agent may add only the shutdown taint, as the leader, to a Node that is not Ready
---
{{ include "node-agent.policy" (dict "root" . "name" "node-agent-node-deletion") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [nodes]}
  validations:
    - expression: >-
        {{ include "node-agent.cel.managed" . }}
      reason: Forbidden
      message: node-agent may delete only a Node that it manages
    - expression: >-
        !{{ include "node-agent.cel.ready" . }}
      reason: Forbidden
      message: node-agent may not delete a Node that is Ready
{{- end }}
