# The NLB sends to the nodes that run the pods, and a rollout drops no connection.
# This works with any pod network. See docs/rollouts.md.
apiVersion: v1
kind: Service
metadata:
  name: rollout-local
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: target_health_state.unhealthy.connection_termination.enabled=false
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  externalTrafficPolicy: Local
  selector:
    app: rollout-local
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollout-local
spec:
  replicas: 2
  minReadySeconds: 60
  selector:
    matchLabels: {app: rollout-local}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  template:
    metadata:
      labels: {app: rollout-local}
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
