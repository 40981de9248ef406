# TCP and UDP on one port of an internal NLB. The two must share a node port.
apiVersion: v1
kind: Service
metadata:
  name: tcp-and-udp
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  selector:
    app: dns
  ports:
    - {name: dns-tcp, port: 53, protocol: TCP, nodePort: 30053}
    - {name: dns-udp, port: 53, protocol: UDP, nodePort: 30053}
