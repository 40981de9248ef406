{{/*
Names do not depend on the release's: a cluster has one agent, as its Lease and records have fixed names.
*/}}

{{- define "node-agent.labels" -}}
app.kubernetes.io/name: node-agent
{{- end }}

{{/* The ServiceAccount that may lead. */}}
{{- define "node-agent.leaderAccount" -}}
node-agent{{ if .Values.leader.split }}-leader{{ end }}
{{- end }}

{{/* The ConfigMaps that hold the leader's records. */}}
{{- define "node-agent.records" -}}
["node-agent-cluster", "node-agent-nodes", "node-agent-bindings", "node-agent-pods", "node-agent-load-balancers", "node-agent-accelerators"
{{- if .Values.podNetwork.cidrs }}, "node-agent-pod-ranges"{{ end }}
{{- if .Values.podNetwork.routes }}, "node-agent-pod-routes"{{ end }}]
{{- end }}

{{- define "node-agent.leaderArgs" -}}
{{- with .Values.clusterName }}
- {{ printf "--cluster-name=%s" . | quote }}
{{- end }}
{{- with .Values.loadBalancers }}
{{- if .claimUnclassed }}
- --claim-unclassed
{{- end }}
{{- if ne .defaultScheme "internal" }}
- --default-scheme={{ .defaultScheme }}
{{- end }}
{{- range $key, $value := .defaultTags }}
- {{ printf "--default-tags=%s=%s" $key $value | quote }}
{{- end }}
{{- range $key, $value := .defaultAnnotations }}
- {{ printf "--default-annotations=%s=%s" $key $value | quote }}
{{- end }}
{{- with .peersOff }}
- --peers-off={{ join "," . }}
{{- end }}
{{- if .globalAccelerator }}
- --global-accelerator
{{- end }}
{{- end }}
{{- with .Values.lifecycleHook.name }}
- --complete-lifecycle-hook={{ . }}
{{- end }}
{{- with .Values.lifecycleHook.timeout }}
- --lifecycle-hook-timeout={{ . }}
{{- end }}
{{- with .Values.podNetwork.cidrs }}
- {{ printf "--pod-cidrs=%s" (join "," .) | quote }}
{{- end }}
{{- with .Values.podNetwork.routes }}
- {{ printf "--pod-routes=%s" (join "," .) | quote }}
{{- end }}
{{- end }}

{{/* What the two pod specs share. Takes root, and pod: .Values.node or .Values.leader. */}}
{{- define "node-agent.pod" -}}
# The node's resolver: cluster DNS may be waiting for this pod.
dnsPolicy: Default
enableServiceLinks: false
{{- with .pod.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with .pod.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .pod.affinity }}
affinity: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .pod.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What the two containers share. Takes root, pod and hostNetwork. */}}
{{- define "node-agent.container" -}}
{{- $values := .root.Values -}}
{{- with $values.image -}}
image: {{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.root.Chart.AppVersion }}{{ end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
# Settings for one cluster, with no patch to this manifest: any NODE_AGENT_* or AWS_*
# variable, and KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
envFrom:
  - configMapRef: {name: node-agent-env, optional: true}
env:
  - name: NODE_NAME
    valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
  - name: POD_NAMESPACE
    valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
  {{- with $values.region }}
  - {name: AWS_REGION, value: {{ . | quote }}}
  {{- end }}
  {{- if $values.apiServer.host }}
  - {name: KUBERNETES_SERVICE_HOST, value: {{ $values.apiServer.host | quote }}}
  - {name: KUBERNETES_SERVICE_PORT, value: {{ $values.apiServer.port | quote }}}
  {{- end }}
  {{- with concat $values.extraEnv (.pod.extraEnv | default list) }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
ports:
  - {name: metrics, containerPort: {{ .pod.port }}}
{{- /* A pod on the host's network has no address of its own until the Node has one. */}}
{{- $host := ternary "host: 127.0.0.1, " "" .hostNetwork }}
livenessProbe:
  httpGet: { {{- $host }}port: metrics, path: /healthz}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: { {{- $host }}port: metrics, path: /readyz}
  periodSeconds: 5
  timeoutSeconds: 5
resources: {{- toYaml .pod.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
