# The agent takes over the targets of an NLB that the cloud controller manager made.
# Add the second annotation to the Service that you have; its DNS name stays.
# Then change the first from nlb to external, and that controller lets go of it.
apiVersion: v1
kind: Service
metadata:
  name: from-ccm
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
    dualstack-agent.io/target-groups: auto
spec:
  type: LoadBalancer
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
