# The tests on kind. ENGINE=docker uses the machine's engine and the official node
# image. ENGINE=private builds both; see test/kind/offline. The default is docker if
# an engine runs and can pull that image.

pin.kubeadm                 = conda:kubernetes-node=$(KUBERNETES_VERSION)
pin.kubelet                 = $(pin.kubeadm)
pin.kube-proxy              = $(pin.kubeadm)
pin.kube-controller-manager = conda:kubernetes-server=$(KUBERNETES_VERSION)
pin.kube-scheduler          = $(pin.kube-controller-manager)

NODE_IMAGE ?= kindest/node:v$(KUBERNETES_VERSION)
ENGINE ?= $(shell { test -n "$$DOCKER_HOST" || test -S /var/run/docker.sock; } && \
	docker pull --quiet $(NODE_IMAGE) >/dev/null 2>&1 && echo docker || echo private)

e2e-agent := $(CURDIR)/bin/linux_$(HOST_ARCH)/node-agent
e2e-image := $(release)_linux_$(HOST_ARCH).image.tar
e2e-test = $(CURDIR)/bin/kind.test -test.v -test.timeout=30m -test.run='$(TESTS)' -logs=$(CURDIR)/bin/e2e-logs \
	-agent=$(e2e-agent) -agent-image=$(abspath $(e2e-image)) -pod-image=$(CURDIR)/bin/pod.image.tar

.PHONY: e2e e2e-docker e2e-private e2e-files

e2e: ## Test the image and the manifests on a kind cluster; ENGINE=docker|private, TESTS= selects
	@$(MAKE) --no-print-directory e2e-$(ENGINE)

# The tests enter the nodes' network namespaces, which takes root.
e2e-docker: e2e-files
	cd test/kind && $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=DOCKER_HOST env PATH="$$PATH") \
		$(e2e-test) -node-image=$(NODE_IMAGE)

e2e-private: e2e-files $(addprefix need-,kubeadm kubelet kube-proxy kube-apiserver kube-controller-manager kube-scheduler)
	cd test/kind && offline/run.sh $(e2e-test)

e2e-files: $(e2e-image) need-kubectl need-helm
	go test -c -tags e2e -o bin/kind.test ./test/kind
	go build -o bin/pod ./test/kind/pod
	$(reproducible-tar) --file bin/pod.tar --directory bin pod
	go run ./deploy/image/pack --layer bin/pod.tar --arch $(HOST_ARCH) --entrypoint /pod \
		--tag kind.invalid/pod:1 --output bin/pod.image.tar
