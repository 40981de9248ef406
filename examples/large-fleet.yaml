# Only the nodes that run the pods are targets, which keeps a large cluster within AWS's quota.
apiVersion: v1
kind: Service
metadata:
  name: large-fleet
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    dualstack-agent.io/target-nodes: endpoints
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  externalTrafficPolicy: Local
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: https, port: 443, targetPort: 8443}
