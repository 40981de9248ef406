# Two Services on one NLB, with one hostname. Only the first states what the NLB is like.
apiVersion: v1
kind: Service
metadata:
  name: shared-web
  annotations:
    dualstack-agent.io/shared-load-balancer: edge
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
    # To pass the port on with no gap, give another Service of this NLB the same port, and add:
    # dualstack-agent.io/hand-over-ports: 80=new-web
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
# Its source ranges apply to its own port only.
apiVersion: v1
kind: Service
metadata:
  name: shared-git
  annotations:
    dualstack-agent.io/shared-load-balancer: edge
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  loadBalancerSourceRanges: [198.51.100.0/24]
  selector:
    app: git
  ports:
    - {name: ssh, port: 22, targetPort: 2222}
