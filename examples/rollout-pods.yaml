# The NLB sends straight to the pods, and a rollout drops no connection.
# The pods need addresses in the VPC, as the VPC CNI gives them. See docs/rollouts.md.
apiVersion: v1
kind: Service
metadata:
  name: rollout-pods
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    dualstack-agent.io/target-type: pod-ip
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  selector:
    app: rollout-pods
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollout-pods
spec:
  replicas: 2
  selector:
    matchLabels: {app: rollout-pods}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: rollout-pods}
    spec:
      readinessGates:
        - conditionType: dualstack-agent.io/target-healthy
      terminationGracePeriodSeconds: 150
      containers:
        - name: web
          image: example.com/web:1
          ports: [{containerPort: 8080}]
          readinessProbe:
            tcpSocket: {port: 8080}
          lifecycle:
            preStop:
              sleep: {seconds: 120}
