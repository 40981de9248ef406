# Rendered from deploy/chart by "make manifests". Do not edit.
---
# Source: node-agent/templates/leader.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: node-agent-leader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: node-agent
      app.kubernetes.io/component: leader

---
# Source: node-agent/templates/rbac-leader.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-agent-leader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
---
# Source: node-agent/templates/rbac-node.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-agent
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
---
# Source: node-agent/templates/rbac-leader.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: node-agent-leader
  labels:
    app.kubernetes.io/name: node-agent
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
# Source: node-agent/templates/rbac-node.yaml
# RBAC cannot say "its own Node". The admission policies do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: node-agent
  labels:
    app.kubernetes.io/name: node-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
# Source: node-agent/templates/rbac-leader.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: node-agent-leader
  labels:
    app.kubernetes.io/name: node-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: node-agent-leader}
subjects:
  - {kind: ServiceAccount, name: node-agent-leader, namespace: kube-system}
---
# Source: node-agent/templates/rbac-node.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: node-agent
  labels:
    app.kubernetes.io/name: node-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: node-agent}
subjects:
  - {kind: ServiceAccount, name: node-agent, namespace: kube-system}

---
# Source: node-agent/templates/rbac-leader.yaml
# RBAC cannot limit create by name. The admission policy node-agent-records does.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: node-agent-leader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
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
    resourceNames: ["node-agent-cluster", "node-agent-nodes", "node-agent-bindings", "node-agent-pods", "node-agent-load-balancers", "node-agent-accelerators"]
    verbs: [get, patch]
---
# Source: node-agent/templates/rbac-leader.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: node-agent-leader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: node-agent-leader}
subjects:
  - {kind: ServiceAccount, name: node-agent-leader, namespace: kube-system}

---
# Source: node-agent/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-agent
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: node-agent
      app.kubernetes.io/component: node
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: node-agent
        app.kubernetes.io/component: node
    spec:
      serviceAccountName: node-agent
      # For the host's addresses, for IMDS at hop limit 1, and to start before the CNI.
      hostNetwork: true
      # The node's resolver: cluster DNS may be waiting for this pod.
      dnsPolicy: Default
      enableServiceLinks: false
      priorityClassName: "system-node-critical"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: node-agent
          args:
            - run
            - --listen-address=:10270
            - --node-addresses=manage
            - --source-dest-check=disabled
            - --roles=node
          image: ghcr.io/dualstack-agent/node-agent:v0.1.0
          imagePullPolicy: IfNotPresent
          # Settings for one cluster, with no patch to this manifest: any NODE_AGENT_* or AWS_*
          # variable, and KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
          envFrom:
            - configMapRef: {name: node-agent-env, optional: true}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: metrics, containerPort: 10270}
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /healthz}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError

---
# Source: node-agent/templates/leader.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: node-agent-leader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: node-agent
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: node-agent
      app.kubernetes.io/component: leader
  strategy:
    # An extra pod might find no node with its port free.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: node-agent
        app.kubernetes.io/component: leader
    spec:
      serviceAccountName: node-agent-leader
      hostNetwork: true
      # The node's resolver: cluster DNS may be waiting for this pod.
      dnsPolicy: Default
      enableServiceLinks: false
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
        - key: CriticalAddonsOnly
          operator: Exists
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: node-agent
              app.kubernetes.io/component: leader
      containers:
        - name: node-agent
          args:
            - run
            - --listen-address=:10271
            - --roles=leader
          image: ghcr.io/dualstack-agent/node-agent:v0.1.0
          imagePullPolicy: IfNotPresent
          # Settings for one cluster, with no patch to this manifest: any NODE_AGENT_* or AWS_*
          # variable, and KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
          envFrom:
            - configMapRef: {name: node-agent-env, optional: true}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: metrics, containerPort: 10271}
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /healthz}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
---
# Source: node-agent/templates/policy-bindings.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-bindings
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
  matchConstraints:
    resourceRules:
      - {apiGroups: [elbv2.k8s.aws], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [targetgroupbindings]}
  variables:
    - name: metadata
      expression: >-
        [dyn(oldObject).?metadata.orValue({})].map(was, [dyn(object).?metadata.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
  validations:
    - expression: oldObject.metadata.?labels[?'service.k8s.aws/stack-name'].hasValue()
      reason: Forbidden
      message: node-agent may touch only the TargetGroupBindings that were made for a Service's NLB
    - expression: >-
        request.operation == 'DELETE' || object.spec == oldObject.spec &&
        variables.metadata.all(k, k in ['finalizers', 'resourceVersion', 'generation', 'managedFields']) &&
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]).filter(f, f != 'elbv2.k8s.aws/resources')
      reason: Forbidden
      message: node-agent may only take the finalizer of the AWS Load Balancer Controller off a TargetGroupBinding

---
# Source: node-agent/templates/policy-events.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-events
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
  matchConstraints:
    resourceRules:
      - {apiGroups: ["", events.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [events]}
  variables:
    - name: subjects # the two APIs name this field differently
      expression: >-
        [dyn(object), dyn(oldObject)].filter(e, e != null).map(e, has(e.regarding) ? e.regarding : e.involvedObject)
  validations:
    - expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader' ||
        variables.subjects.all(s, s.kind == 'Node' &&
        s.name == request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue(''))
      reason: Forbidden
      message: node-agent on a node may write only Events about that Node

---
# Source: node-agent/templates/policy-nodes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-nodes
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  variables:
    - name: own
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' &&
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('') == oldObject.metadata.name
    - name: provider # whether the caller is this Node's cloud provider
      expression: variables.own
    - name: lifecycle # whether the caller looks after the end of this Node
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader' &&
        oldObject.metadata.?annotations[?'dualstack-agent.io/managed'].orValue('') == 'true'
    - name: ready
      expression: >-
        oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    - name: oldTaints
      expression: oldObject.spec.?taints.orValue([])
    - name: taints
      expression: object.spec.?taints.orValue([])
    # The keys that the request changes in each of these.
    - name: metadata
      expression: >-
        [dyn(oldObject).?metadata.orValue({})].map(was, [dyn(object).?metadata.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
    - name: annotations
      expression: >-
        [dyn(oldObject).?metadata.annotations.orValue({})].map(was, [dyn(object).?metadata.annotations.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
    - name: labels
      expression: >-
        [dyn(oldObject).?metadata.labels.orValue({})].map(was, [dyn(object).?metadata.labels.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
    - name: spec
      expression: >-
        [dyn(oldObject).?spec.orValue({})].map(was, [dyn(object).?spec.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
    - name: status
      expression: >-
        [dyn(oldObject).?status.orValue({})].map(was, [dyn(object).?status.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
  validations:
    - expression: variables.own || variables.lifecycle
      reason: Forbidden
      message: node-agent may change only the Node that its pod's token is bound to
    - expression: >-
        variables.metadata.all(k, k in ['annotations', 'labels', 'resourceVersion', 'generation', 'managedFields'])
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
    - expression: variables.spec.all(k, k == 'taints' || variables.provider && k == 'providerID')
      reason: Forbidden
      message: node-agent may change nothing in a Node's spec but taints and, on its own Node with nodeAddresses=manage, providerID
    - expression: variables.status.all(k, variables.provider && k == 'addresses')
      reason: Forbidden
      message: node-agent may change nothing in a Node's status but addresses, on its own Node, with nodeAddresses=manage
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
# Source: node-agent/templates/policy-nodes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-node-deletion
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [nodes]}
  validations:
    - expression: >-
        oldObject.metadata.?annotations[?'dualstack-agent.io/managed'].orValue('') == 'true'
      reason: Forbidden
      message: node-agent may delete only a Node that it manages
    - expression: >-
        !oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
      reason: Forbidden
      message: node-agent may not delete a Node that is Ready

---
# Source: node-agent/templates/policy-pods.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-pods
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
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
    - name: metadata
      expression: >-
        [dyn(oldObject).?metadata.orValue({})].map(was, [dyn(object).?metadata.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
    - name: status
      expression: >-
        [dyn(oldObject).?status.orValue({})].map(was, [dyn(object).?status.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
  validations:
    # A pod's labels and addresses decide which Services send to it, and where.
    - expression: >-
        variables.metadata.all(k, k in ['resourceVersion', 'generation', 'managedFields']) && variables.status.all(k, k == 'conditions')
      reason: Forbidden
      message: node-agent may change nothing of a Pod but its conditions
    - expression: >-
        variables.opened.all(t, t == 'dualstack-agent.io/target-healthy' || t.startsWith('target-health.elbv2.k8s.aws/')) &&
        variables.conditions.all(c, c in variables.oldConditions || c.status == 'True') &&
        variables.oldConditions.all(c, c in variables.conditions || c.type in variables.opened)
      reason: Forbidden
      message: node-agent may only open its own readiness gate, and those of the AWS Load Balancer Controller

---
# Source: node-agent/templates/policy-records.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-records
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [leases]}
  validations:
    - expression: >-
        object.metadata.name in (request.resource.resource == 'leases' ? ["node-agent"] :
        ["node-agent-cluster", "node-agent-nodes", "node-agent-bindings", "node-agent-pods", "node-agent-load-balancers", "node-agent-accelerators"])
      reason: Forbidden
      message: node-agent may create only its own Lease and records

---
# Source: node-agent/templates/policy-services.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: node-agent-services
  labels:
    app.kubernetes.io/name: node-agent
spec:
  failurePolicy: Fail
  matchConditions:
    - name: from-the-agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent' ||
        request.userInfo.username == 'system:serviceaccount:kube-system:node-agent-leader'
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services, services/status]}
  variables:
    # The keys that the request changes in each of these.
    - name: metadata
      expression: >-
        [dyn(oldObject).?metadata.orValue({})].map(was, [dyn(object).?metadata.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
    - name: annotations
      expression: >-
        [dyn(oldObject).?metadata.annotations.orValue({})].map(was, [dyn(object).?metadata.annotations.orValue({})].map(now,
        now.filter(k, !(k in was) || now[k] != was[k]) + was.filter(k, !(k in now))))[0][0]
  validations:
    - expression: object.spec == oldObject.spec
      reason: Forbidden
      message: node-agent may not change a Service's spec
    - expression: >-
        variables.metadata.all(k, k in ['annotations', 'finalizers', 'resourceVersion', 'generation', 'managedFields'])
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

---
# Source: node-agent/templates/policy-bindings.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-bindings
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-bindings
  validationActions: [Deny]
---
# Source: node-agent/templates/policy-events.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-events
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-events
  validationActions: [Deny]
---
# Source: node-agent/templates/policy-nodes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-nodes
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-nodes
  validationActions: [Deny]
---
# Source: node-agent/templates/policy-nodes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-node-deletion
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-node-deletion
  validationActions: [Deny]
---
# Source: node-agent/templates/policy-pods.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-pods
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-pods
  validationActions: [Deny]
---
# Source: node-agent/templates/policy-records.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-records
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-records
  validationActions: [Deny]
---
# Source: node-agent/templates/policy-services.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: node-agent-services
  labels:
    app.kubernetes.io/name: node-agent
spec:
  policyName: node-agent-services
  validationActions: [Deny]
