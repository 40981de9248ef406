# IPv4 and IPv6 clients reach an IPv4 Service. Only the NLB's own subnets need IPv6.
apiVersion: v1
kind: Service
metadata:
  name: dual-stack
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
