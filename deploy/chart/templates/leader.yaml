{{- if .Values.leader.split }}
{{- $leader := deepCopy .Values.leader }}
{{- if or .Values.podNetwork.cidrs .Values.podNetwork.routes }}
{{- /* In a new cluster every Node has these taints until the leader has run. */}}
{{- range list "node.cloudprovider.kubernetes.io/uninitialized" "node.kubernetes.io/not-ready" "node.kubernetes.io/network-unavailable" }}
{{- $_ := set $leader "tolerations" (append ($leader.tolerations | default list) (dict "key" . "operator" "Exists" "effect" "NoSchedule")) }}
{{- end }}
{{- end }}
{{- if and (not $leader.hostNetwork) (not .Values.region) }}
{{- fail "leader.hostNetwork is false, so the leader cannot learn its region from the instance: set region" }}
{{- end }}
{{- if and $leader.hostNetwork (eq (int $leader.port) (int .Values.node.port)) }}
{{- fail (printf "leader.port and node.port are both %d, and both pods use the host's network: change one" (int $leader.port)) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: node-agent-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
spec:
  replicas: {{ $leader.replicas }}
  selector:
    matchLabels: {{- include "node-agent.labels" . | nindent 6 }}
      app.kubernetes.io/component: leader
  strategy:
    # An extra pod might find no node with its port free.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {{- include "node-agent.labels" . | nindent 8 }}
        app.kubernetes.io/component: leader
        {{- with $leader.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $leader.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: node-agent-leader
      hostNetwork: {{ $leader.hostNetwork }}
      {{- include "node-agent.pod" (dict "root" . "pod" $leader) | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "node-agent.labels" . | nindent 14 }}
              app.kubernetes.io/component: leader
      containers:
        - name: node-agent
          args:
            - run
            - --listen-address=:{{ $leader.port }}
            - --roles=leader
            {{- with include "node-agent.leaderArgs" . | trim }}{{ . | nindent 12 }}{{ end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- include "node-agent.container" (dict "root" . "pod" $leader "hostNetwork" $leader.hostNetwork) | nindent 10 }}
          {{- with $leader.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $leader.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: node-agent-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "node-agent.labels" . | nindent 6 }}
      app.kubernetes.io/component: leader
{{- end }}
