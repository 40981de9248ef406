# A health check for Services, to merge into Argo CD's ConfigMap. See docs/gitops.md.
# Use it as a patch: `kubectl apply` would remove the ConfigMap's other keys.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  labels:
    app.kubernetes.io/part-of: argocd
data:
  resource.customizations.health.Service: |
    local prefix = "dualstack-agent.io/"
    local status = obj.status or {}
    local annotations = obj.metadata.annotations or {}

    local function set(words)
      local has = {}
      for _, word in ipairs(words) do has[word] = true end
      return has
    end

    -- Argo CD does not load Lua's string library, so each spelling is listed.
    local off = set({"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "0"})

    -- These pass by themselves. Any other reason of a condition that is not True needs a person.
    local underWay = set({
      "Provisioning", "Updating", "Deleting", "Waiting", "Deploying",
      "Starting", "Recovering", "HealthUnreadable", "NoReadyPod", "NoMembers",
    })

    local function condition(name)
      for _, c in ipairs(status.conditions or {}) do
        if c.type == prefix .. name then return c end
      end
    end

    local function because(health, c)
      return {status = health, message = c.reason .. ": " .. (c.message or "")}
    end

    -- This script replaces Argo CD's own check, so it has to repeat it.
    local function builtIn()
      local ingress = (status.loadBalancer or {}).ingress or {}
      if obj.spec.type == "LoadBalancer" and #ingress == 0 then
        return {status = "Progressing"}
      end
      return {status = "Healthy"}
    end

    local observed = condition("Observed")
    local accelerator = annotations[prefix .. "global-accelerator"]
    local wantsTargets = obj.spec.loadBalancerClass == prefix .. "nlb"
      or annotations[prefix .. "target-groups"] or condition("LoadBalancerReady")
    local asks = wantsTargets or accelerator and not off[accelerator]
    if off[annotations[prefix .. "managed"] or ""] or not (asks or observed) then
      return builtIn()
    end

    -- Until then the other conditions are about an earlier version of the Service.
    if not observed or observed.status ~= "True" then
      return {status = "Progressing", message = "Waiting for node-agent to act on the Service"}
    end

    local waiting
    for _, name in ipairs({"LoadBalancerReady", "TargetsSynced", "TargetsHealthy", "AcceleratorReady"}) do
      local c = condition(name)
      if c and c.status ~= "True" then
        if not underWay[c.reason] then return because("Degraded", c) end
        waiting = waiting or c
      end
    end
    if waiting then
      return because("Progressing", waiting)
    end
    if wantsTargets and not condition("TargetsHealthy") then
      return {status = "Progressing", message = "Waiting for the health of the targets"}
    end
    return builtIn()
