# What the requests of policy_test.go aim at. The callers' pods run on the Node "own".
apiVersion: v1
kind: Node
metadata:
  name: own
  labels: {pool: general}
  annotations: {dualstack-agent.io/draining: spot, alpha.kubernetes.io/provided-node-ip: 10.0.0.5}
spec:
  taints:
    - {key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}
    - {key: dedicated, effect: NoSchedule}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: new
spec:
  taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]
---
apiVersion: v1
kind: Node
metadata:
  name: ready
  annotations: {dualstack-agent.io/managed: "true"}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: restarted
  annotations: {dualstack-agent.io/managed: "true"}
spec:
  taints: [{key: node.cloudprovider.kubernetes.io/shutdown, effect: NoSchedule}]
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: dead
  annotations: {dualstack-agent.io/managed: "true"}
spec:
  taints: [{key: node.kubernetes.io/unreachable, effect: NoExecute, timeAdded: "2030-01-02T03:04:05Z"}]
status:
  conditions: [{type: Ready, status: Unknown}]
---
apiVersion: v1
kind: Node
metadata:
  name: dead-unmanaged
status:
  conditions: [{type: Ready, status: Unknown}]
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: default
  annotations: {dualstack-agent.io/target-groups: web}
  finalizers: [example.com/other]
spec:
  type: LoadBalancer
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: held
  namespace: default
  annotations: {dualstack-agent.io/global-accelerator-dns-name: old.example.com}
  finalizers: [dualstack-agent.io/cleanup]
spec:
  type: LoadBalancer
  ports: [{port: 80}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: gated, namespace: default}
spec:
  serviceAccountName: web
  readinessGates: [{conditionType: dualstack-agent.io/target-healthy}, {conditionType: target-health.elbv2.k8s.aws/web}]
  containers: [{name: web, image: web}]
---
apiVersion: v1
kind: Service
metadata:
  name: adopted
  namespace: default
  finalizers: [service.kubernetes.io/load-balancer-cleanup, example.com/other, service.k8s.aws/resources]
spec:
  type: LoadBalancer
  ports: [{port: 80}]
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: of-service
  namespace: default
  labels: {service.k8s.aws/stack-name: adopted}
  finalizers: [elbv2.k8s.aws/resources]
spec: {targetGroupARN: first}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: of-ingress
  namespace: default
  finalizers: [elbv2.k8s.aws/resources]
spec: {targetGroupARN: first}
