# For `promtool test rules`. Each test has an alert fire, beside series that must not make it fire.
rule_files: [../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a hand-over is quiet, and a lasting gap is not
    interval: 1m
    input_series:
      - {series: 'node_agent_leader{node="a"}', values: 1+0x5 0+0x30}
      - {series: 'node_agent_leader{node="b"}', values: 0+0x7 1+0x10 0+0x20}
    promql_expr_test:
      - expr: &firing count_over_time(ALERTS{alertstate="firing"}[1d]) > bool 0
        eval_time: 18m
      - expr: *firing
        eval_time: 25m
        exp_samples: [{value: 1, labels: '{alertname="NodeAgentNoLeader", alertstate="firing", severity="critical"}'}]

  - name: no agent is scraped
    interval: 1m
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{value: 1, labels: '{alertname="NodeAgentNoLeader", alertstate="firing", severity="critical"}'}]

  - name: targets
    interval: 1m
    input_series:
      - &leader {series: node_agent_leader, values: 1+0x90}
      - {series: 'node_agent_targets{service="a/short", target_group="s", state="wanted"}', values: 3+0x30}
      - {series: 'node_agent_targets{service="a/short", target_group="s", state="registered"}', values: 1+0x30}
      - {series: 'node_agent_targets{service="a/growing", target_group="g", state="wanted"}', values: 3+0x30}
      - {series: 'node_agent_targets{service="a/growing", target_group="g", state="registered"}', values: 0 1 2 3+0x30}
      - {series: 'node_agent_targets{service="a/empty", target_group="e", state="registered"}', values: 0+0x30}
      - {series: 'node_agent_targets{service="a/empty", target_group="e", state="foreign"}', values: 0+0x30}
      - {series: 'node_agent_targets{service="a/shared", target_group="f", state="registered"}', values: 0+0x30}
      - {series: 'node_agent_targets{service="a/shared", target_group="f", state="foreign"}', values: 2+0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="NodeAgentTargetsMissing", alertstate="firing", severity="warning", service="a/short", target_group="s"}'}
          - {value: 1, labels: '{alertname="NodeAgentTargetGroupEmpty", alertstate="firing", severity="critical", service="a/empty", target_group="e"}'}
    alert_rule_test:
      - alertname: NodeAgentTargetsMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, service: a/short, target_group: s}
            exp_annotations:
              summary: Target group s of a/short lacks 2 of its targets.
              action: The Service's TargetsSynced condition gives AWS's reason.

  - name: health
    interval: 1m
    input_series:
      - *leader
      - {series: 'node_agent_target_health{service="a/down", port="80/TCP", family="ipv4", state="healthy"}', values: 3+0x30}
      - {series: 'node_agent_target_health{service="a/down", port="80/TCP", family="ipv6", state="healthy"}', values: 3 0+0x30}
      - {series: 'node_agent_target_health{service="a/down", port="80/TCP", family="ipv6", state="unhealthy"}', values: 0 3+0x30}
      - {series: 'node_agent_target_health{service="a/unused", port="53/UDP", family="ipv4", state="healthy"}', values: 0+0x30}
      - {series: 'node_agent_target_health{service="a/unused", port="53/UDP", family="ipv4", state="unused"}', values: 3+0x30}
      - {series: 'node_agent_target_health{service="a/local", port="80/TCP", family="ipv4", state="healthy"}', values: 1+0x30}
      - {series: 'node_agent_target_health{service="a/local", port="80/TCP", family="ipv4", state="unhealthy"}', values: 9+0x30}
      - {series: 'node_agent_target_health{service="a/new", port="80/TCP", family="ipv4", state="healthy"}', values: 0+0x8 3+0x30}
      - {series: 'node_agent_target_health{service="a/new", port="80/TCP", family="ipv4", state="initial"}', values: 3+0x8 0+0x30}
      - {series: 'node_agent_target_health{service="a/blip", port="80/TCP", family="ipv4", state="healthy"}', values: 3 0 0 0 3+0x30}
      - {series: 'node_agent_target_health{service="a/blip", port="80/TCP", family="ipv4", state="unhealthy"}', values: 0 3 3 3 0+0x30}
      - {series: 'node_agent_target_health{service="a/empty", port="80/TCP", family="ipv4", state="healthy"}', values: 0+0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="NodeAgentNoHealthyTarget", alertstate="firing", severity="critical", service="a/down", port="80/TCP", family="ipv6"}'}
          - {value: 1, labels: '{alertname="NodeAgentNoHealthyTarget", alertstate="firing", severity="critical", service="a/unused", port="53/UDP", family="ipv4"}'}

  - name: a denial, and a little throttling
    interval: 1m
    input_series:
      - *leader
      - {series: 'node_agent_aws_calls_total{action="DescribeTags", outcome="success"}', values: 0+60x60}
      - {series: 'node_agent_aws_calls_total{action="DescribeTags", outcome="throttled"}', values: 0+6x60}
      - {series: 'node_agent_aws_calls_total{action="AddTags", outcome="denied"}', values: 1+0x4 2+0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples: [{value: 1, labels: '{alertname="NodeAgentAWSDenied", alertstate="firing", severity="warning", action="AddTags"}'}]

  - name: AWS fails
    interval: 1m
    input_series:
      - *leader
      - {series: 'node_agent_aws_calls_total{action="DescribeTags", outcome="success"}', values: 0+10x60}
      - {series: 'node_agent_aws_calls_total{action="DescribeTags", outcome="error"}', values: 0+10x60}
      - {series: 'node_agent_service_sync_errors_total{condition="LoadBalancerReady", kind="transient"}', values: 0+1x60}
      - {series: 'node_agent_service_sync_errors_total{condition="TargetsSynced", kind="transient"}', values: 0 5+0x60}
      - {series: 'node_agent_service_sync_errors_total{condition="TargetsSynced", kind="refused"}', values: 0+1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: '{alertname="NodeAgentAWSFailing", alertstate="firing", severity="warning"}'}
          - {value: 1, labels: '{alertname="NodeAgentServiceSyncFailing", alertstate="firing", severity="warning", condition="LoadBalancerReady"}'}

  - name: nodes and orphans
    interval: 1m
    input_series:
      - *leader
      - {series: 'node_agent_node_syncs_total{node="a", outcome="error"}', values: 0+2x90}
      - {series: 'node_agent_node_syncs_total{node="b", outcome="error"}', values: 0 9+0x90}
      - {series: 'node_agent_node_syncs_total{node="b", outcome="success"}', values: 0+1x90}
      - {series: 'node_agent_source_dest_check_in_sync{node="a"}', values: 0 0 1+0x90}
      - {series: 'node_agent_source_dest_check_in_sync{node="b"}', values: 0+0x90}
      - {series: 'node_agent_orphaned_resources{kind="load-balancer"}', values: 0+0x90}
      - {series: node_agent_orphaned_accelerators, values: 2+0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {value: 1, labels: '{alertname="NodeAgentNodeSyncFailing", alertstate="firing", severity="warning", node="a"}'}
          - {value: 1, labels: '{alertname="NodeAgentSourceDestCheckWrong", alertstate="firing", severity="warning", node="b"}'}
          - {value: 1, labels: '{alertname="NodeAgentOrphanedResources", alertstate="firing", severity="info"}'}

  - name: records
    interval: 1m
    input_series:
      - *leader
      - {series: 'node_agent_records_used_ratio{configmap="node-agent-nodes"}', values: 0.5+0x30}
      - {series: 'node_agent_records_used_ratio{configmap="node-agent-bindings"}', values: 0.8+0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{value: 1, labels: '{alertname="NodeAgentRecordsNearlyFull", alertstate="firing", severity="warning", configmap="node-agent-bindings"}'}]

  - name: pod network
    interval: 1m
    input_series:
      - *leader
      - {series: 'node_agent_pod_network_problems{part="ranges"}', values: 0 1 1 0+0x30}
      - {series: 'node_agent_pod_network_problems{part="routes"}', values: 2+0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: [{value: 1, labels: '{alertname="NodeAgentPodNetworkFailing", alertstate="firing", severity="warning", part="routes"}'}]
