# What the requests of podnet_test.go aim at.
apiVersion: v1
kind: Node
metadata:
  name: own
---
apiVersion: v1
kind: Node
metadata:
  name: other
status:
  conditions: [{type: Ready, status: "True"}]
