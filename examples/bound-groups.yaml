# The agent keeps the nodes in two target groups that Terraform or ACK made. Tag each with
# kubernetes.io/cluster/<cluster name> and dualstack-agent.io/namespace=<this Service's namespace>.
apiVersion: v1
kind: Service
metadata:
  name: bound-groups
  annotations:
    dualstack-agent.io/target-groups: http=web-http, https=web-https
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes.https: proxy_protocol_v2.enabled=true
spec:
  type: NodePort
  selector:
    app: web
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: https, port: 443, targetPort: 8443}
