# A Global Accelerator in front of an internal NLB, which opens it to the internet.
# The leader needs --global-accelerator. AWS bills an accelerator by the hour.
apiVersion: v1
kind: Service
metadata:
  name: accelerator
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
    dualstack-agent.io/global-accelerator: "true"
spec:
  type: LoadBalancer
  loadBalancerClass: dualstack-agent.io/nlb
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
