apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Do not set a namespace or a name prefix in an overlay: the admission policies name the
# ServiceAccounts in expressions that kustomize does not rewrite. Render the chart instead.
resources:
  - node-agent.yaml
