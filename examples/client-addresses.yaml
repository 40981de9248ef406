# Pods see every client's own address, in both families, with no proxy protocol.
# The cluster must be dual-stack.
apiVersion: v1
kind: Service
metadata:
  name: client-addresses
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    dualstack-agent.io/target-ip-family: both
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  ipFamilyPolicy: RequireDualStack
  externalTrafficPolicy: Local
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
