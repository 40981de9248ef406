# The manifests in deploy/daemonset and deploy/split are rendered from the chart.

RENDERED := daemonset split
values.daemonset := nodeAddresses=manage
values.split := nodeAddresses=manage,leader.split=true

render = { echo '\# Rendered from deploy/chart by "make manifests". Do not edit.' && \
	helm template node-agent deploy/chart --namespace kube-system --set $(values.$1); }

.PHONY: manifests check-manifests check-monitoring

test: need-helm need-kubectl

manifests: need-helm ## Render deploy/daemonset and deploy/split from the chart
	$(foreach name,$(RENDERED),$(call render,$(name)) >deploy/$(name)/node-agent.yaml &&) true

check:: check-manifests check-monitoring

check-manifests: need-helm
	$(foreach name,$(RENDERED),$(call render,$(name)) | diff -u deploy/$(name)/node-agent.yaml - &&) true \
		|| { echo 'The rendered manifests are out of date: run "make manifests".' >&2; false; }

# conda-forge has none. Older releases of Debian keep it in the package of the server.
pin.promtool := deb:promtool deb:prometheus

# Dresses the dashboard's queries as rules, for promtool to parse.
dashboard-rules := {groups: [{name: "dashboard", rules: [.panels[] | .id as $$id | .targets[] | \
	{record: "panel_\($$id)_\(.refId)", expr: (.expr | gsub("\\$$__rate_interval"; "5m"))}]}]}

check-monitoring: need-promtool
	promtool test rules test/deploy/testdata/alerts_test.yaml
	mkdir -p bin && jq '$(dashboard-rules)' deploy/chart/files/dashboard.json >bin/dashboard-rules.json
	promtool check rules bin/dashboard-rules.json
