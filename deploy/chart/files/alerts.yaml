# Prometheus rules. The chart wraps them in a PrometheusRule; the file also serves as it is.
groups:
  - name: node-agent
    rules:
      - alert: NodeAgentNoLeader
        expr: (sum(node_agent_leader) or vector(0)) < 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No node-agent leads, or none is scraped. Load balancers keep their targets, but new nodes do not join.
          action: Run `node-agent status`, and read the logs of the pods that may lead.

      - alert: NodeAgentTargetGroupEmpty
        expr: sum by (service, target_group) (node_agent_targets{state=~"registered|foreign"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Target group {{ $labels.target_group }} of {{ $labels.service }} has no targets.
          action: The Service's TargetsSynced condition counts the Nodes left out, by reason.

      - alert: NodeAgentNoHealthyTarget
        # Checks that are only starting are no fault, and a group with no targets has the alert above.
        expr: |
          sum by (service, port, family) (node_agent_target_health{state=~"healthy|initial"}) == 0
            and sum by (service, port, family) (node_agent_target_health) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Port {{ $labels.port }} of {{ $labels.service }} has no healthy {{ $labels.family }} target in this cluster.
          action: "`node-agent status {{ $labels.service }}` names the cause."

      - alert: NodeAgentTargetsMissing
        expr: |
          sum by (service, target_group) (node_agent_targets{state="wanted"})
            - sum by (service, target_group) (node_agent_targets{state="registered"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Target group {{ $labels.target_group }} of {{ $labels.service }} lacks {{ $value }} of its targets.
          action: The Service's TargetsSynced condition gives AWS's reason.

      - alert: NodeAgentServiceSyncFailing
        expr: sum by (condition) (rate(node_agent_service_sync_errors_total{kind="transient"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Syncs for {{ $labels.condition }} keep failing.
          action: "`node-agent status` names the Services."

      - alert: NodeAgentAWSDenied
        # A denied call may not be tried again for several resync periods.
        expr: sum by (action) (increase(node_agent_aws_calls_total{outcome="denied"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: AWS denies node-agent {{ $labels.action }}.
          action: Run `node-agent doctor`, and compare the role with `node-agent iam-policy`.

      - alert: NodeAgentAWSFailing
        expr: |
          sum(rate(node_agent_aws_calls_total{outcome=~"throttled|error"}[5m]))
            / sum(rate(node_agent_aws_calls_total[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of node-agent's calls to AWS are throttled or fail."
          action: Look for other heavy callers in the account, and check the route to AWS's endpoints.

      - alert: NodeAgentNodeSyncFailing
        expr: sum by (node) (rate(node_agent_node_syncs_total{outcome="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: node-agent cannot bring Node {{ $labels.node }} up to date.
          action: Read the Node's Events, and run `node-agent doctor node` on the host.

      - alert: NodeAgentSourceDestCheckWrong
        expr: min by (node) (node_agent_source_dest_check_in_sync) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: node-agent cannot set the source/destination check of {{ $labels.node }}, so its pods' traffic may be dropped.
          action: The Node's Events give EC2's reason.

      - alert: NodeAgentPodNetworkFailing
        expr: max by (part) (node_agent_pod_network_problems) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some Nodes lack their pod {{ $labels.part }}.
          action: "`node-agent status` names the Nodes and the cause."

      - alert: NodeAgentRecordsNearlyFull
        expr: max by (configmap) (node_agent_records_used_ratio) > 0.75
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: ConfigMap {{ $labels.configmap }} is nearly full, and once it is, new Nodes or Services get no targets.
          action: The ConfigMap's Events say how to make room.

      - alert: NodeAgentOrphanedResources
        expr: sum(node_agent_orphaned_resources or node_agent_orphaned_accelerators) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} AWS resources of this cluster belong to no Service."
          action: "`node-agent doctor` lists them. The agent does not delete them."
