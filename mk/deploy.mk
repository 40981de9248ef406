# The manifests in deploy/daemonset and deploy/split are rendered from the chart.

RENDERED := daemonset split
values.daemonset := nodeAddresses=manage
values.split := nodeAddresses=manage,leader.split=true

render = { echo '\# Rendered from deploy/chart by "make manifests". Do not edit.' && \
	helm template node-agent deploy/chart --namespace kube-system --set $(values.$1); }

.PHONY: manifests

manifests: need-helm ## Render deploy/daemonset and deploy/split from the chart
	$(foreach name,$(RENDERED),$(call render,$(name)) >deploy/$(name)/node-agent.yaml &&) true

check:: need-helm
	$(foreach name,$(RENDERED),$(call render,$(name)) | diff -u deploy/$(name)/node-agent.yaml - &&) true \
		|| { echo 'The rendered manifests are out of date: run "make manifests".' >&2; false; }
