apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-agent
  namespace: {{ .Release.Namespace }}
  labels: {{- include "node-agent.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "node-agent.labels" . | nindent 6 }}
      app.kubernetes.io/component: node
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ .Values.node.maxUnavailable }}
  template:
    metadata:
      labels: {{- include "node-agent.labels" . | nindent 8 }}
        app.kubernetes.io/component: node
        {{- with .Values.node.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.node.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: node-agent
      # For the host's addresses, for IMDS at hop limit 1, and to start before the CNI.
      hostNetwork: true
      {{- include "node-agent.pod" (dict "root" . "pod" .Values.node) | nindent 6 }}
      containers:
        - name: node-agent
          args:
            - run
            - --listen-address=:{{ .Values.node.port }}
            - --node-addresses={{ .Values.nodeAddresses }}
            - --source-dest-check={{ .Values.sourceDestCheck }}
            {{- with .Values.nodeIP }}
            - {{ printf "--node-ip=%s" . | quote }}
            {{- end }}
            {{- if .Values.leader.split }}
            - --roles=node
            {{- with .Values.podNetwork.cidrs }}
            - {{ printf "--pod-cidrs=%s" (join "," .) | quote }}
            {{- end }}
            {{- else }}
            {{- with .Values.leader.nodeSelector }}
            {{- $terms := list }}
            {{- range $key, $value := . }}{{ $terms = append $terms (printf "%s=%s" $key $value) }}{{ end }}
            - {{ printf "--leader-node-selector=%s" (join "," $terms) | quote }}
            {{- end }}
            {{- with include "node-agent.leaderArgs" . | trim }}{{ . | nindent 12 }}{{ end }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- include "node-agent.container" (dict "root" . "pod" .Values.node "hostNetwork" true) | nindent 10 }}
