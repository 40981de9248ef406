# A health check for Services, to merge into a Flux Kustomization. See docs/gitops.md.
# Flux tries inProgress, failed and current in that order, and waits if none holds.
spec:
  healthCheckExprs:
    - apiVersion: v1
      kind: Service
      # Until Observed is True, the other conditions are about an earlier version of the Service.
      inProgress: >-
        has(metadata.deletionTimestamp) ||
        status.?conditions.orValue([]).exists(c, c.type == 'dualstack-agent.io/Observed' && c.status != 'True')
      # The listed reasons pass by themselves. Any other needs a person.
      failed: >-
        status.?conditions.orValue([]).exists(c, c.type == 'dualstack-agent.io/Observed') &&
        status.conditions.exists(c, c.type.startsWith('dualstack-agent.io/') && c.status != 'True' && !(c.reason in [
          'Provisioning', 'Updating', 'Deleting', 'Waiting', 'Deploying',
          'Starting', 'Recovering', 'HealthUnreadable', 'NoReadyPod', 'NoMembers']))
      current: |
        // This replaces Flux's own check, so it has to repeat it.
        (spec.?type.orValue('') != 'LoadBalancer' || spec.?clusterIP.orValue('') != '') && (
          metadata.?annotations[?'dualstack-agent.io/managed'].orValue('').lowerAscii() in ['false', 'no', 'off', '0'] ||

          status.?conditions.orValue([]).all(c, !c.type.startsWith('dualstack-agent.io/') || c.status == 'True') &&

          // A Service that asks for targets waits for their health.
          (spec.?loadBalancerClass.orValue('') == 'dualstack-agent.io/nlb' ||
           metadata.?annotations[?'dualstack-agent.io/target-groups'].hasValue() ||
           status.?conditions.orValue([]).exists(c, c.type == 'dualstack-agent.io/LoadBalancerReady')
            ? ['Observed', 'TargetsHealthy']
            : metadata.?annotations[?'dualstack-agent.io/global-accelerator'].orValue('false').lowerAscii() in ['false', 'no', 'off', '0']
              ? []
              : ['Observed']
          ).all(name, status.?conditions.orValue([]).exists(c, c.type == 'dualstack-agent.io/' + name))
        )
