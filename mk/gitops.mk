# The health checks in deploy/gitops, run by the evaluators of Argo CD and Flux.
# test/gitops is a module of its own, which keeps Flux out of the agent's go.mod.

# Argo CD's go.mod has replace directives, so `go install` cannot build it.
pin.argocd := conda:argocd-cli=3.4.3

.PHONY: check-gitops

check:: check-gitops

check-gitops: need-argocd
	go -C test/gitops test -count=1 .
