apiVersion: v1
kind: Pod
metadata:
  name: etcd
spec:
  containers:
    - name: etcd
      command:
        - etcd
        - --advertise-client-urls=https://10.0.1.8:2379
        - --initial-advertise-peer-urls=https://10.0.1.8:2380
