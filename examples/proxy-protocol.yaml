# Pods read the client's address from a proxy protocol v2 header.
apiVersion: v1
kind: Service
metadata:
  name: proxy-protocol
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: |
      preserve_client_ip.enabled=false
      deregistration_delay.timeout_seconds=60
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: https, port: 443, targetPort: 8443}
