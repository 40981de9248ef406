# The NLB terminates TLS on 443, for the clients in two ranges. Put in your certificate's ARN.
apiVersion: v1
kind: Service
metadata:
  name: tls
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:eu-west-1:111122223333:certificate/00000000-0000-0000-0000-000000000000
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: https
    service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: ELBSecurityPolicy-TLS13-1-2-2021-06
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  loadBalancerSourceRanges: [198.51.100.0/24, "2001:db8::/32"]
  selector:
    app: web
  ports:
    - {name: https, port: 443, targetPort: 8080}
