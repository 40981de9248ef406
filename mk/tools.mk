# A target that runs a program lists need-<program> as a prerequisite. If the
# program is not on PATH, it is fetched into .tools/bin from the first source in
# pin.<program> that works. mk/fetch-tool describes the sources.

TOOLS := $(CURDIR)/.tools
export PATH := $(if $(KUBEBUILDER_ASSETS),$(KUBEBUILDER_ASSETS):)$(TOOLS)/bin:$(PATH)

# Later releases of Kubernetes drop cgroup v1, which the kind tests support.
KUBERNETES_VERSION := 1.34.3
envtest := envtest:v0.25.3,1.34.x

pin.kube-apiserver := conda:kubernetes-server=$(KUBERNETES_VERSION) $(envtest)
pin.etcd           := conda:etcd=3.4.16 $(envtest)
pin.kubectl        := conda:kubernetes-client=$(KUBERNETES_VERSION) $(envtest)
pin.helm           := conda:kubernetes-helm=4.2.0 go:helm.sh/helm/v4/cmd/helm@v4.2.0
pin.kustomize      := conda:kustomize=5.8.1 go:sigs.k8s.io/kustomize/kustomize/v5@v5.8.1
pin.golangci-lint  := conda:golangci-lint=2.12.2 go:github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

need-%:
	@mk/fetch-tool '$(TOOLS)' $* $(pin.$*)
