# Release files. Two builds of one commit give the same bytes. Needs GNU tar.

pin.nfpm       := go:github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
pin.actionlint := conda:actionlint=1.7.12 go:github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

# The chart names the version, so the shipped manifests and the image always agree.
VERSION   := $(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
IMAGE     ?= ghcr.io/dualstack-agent/node-agent
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
DIST      ?= dist
HOST_ARCH := $(shell go env GOHOSTARCH)

COMMIT := $(shell git describe --always --dirty --exclude '*' 2>/dev/null)
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)
export SOURCE_DATE_EPOCH

ldflags = -s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT) \
	-X main.date=$(shell date -u -d @$(SOURCE_DATE_EPOCH) +%FT%TZ)
reproducible-tar = tar --create --format=ustar --sort=name --mtime=@$(SOURCE_DATE_EPOCH) \
	--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX

release := $(DIST)/node-agent_$(VERSION:v%=%)
linux-platforms := $(filter linux_%,$(PLATFORMS))
images := $(linux-platforms:%=$(release)_%.image.tar)
release-files := $(PLATFORMS:%=$(release)_%.tar.gz) $(linux-platforms:%=$(release)_%.deb) \
	$(linux-platforms:%=$(release)_%.rpm) $(images) $(DIST)/node-agent-$(VERSION:v%=%).tgz

.PHONY: dist image check-dist FORCE
.PRECIOUS: bin/%/node-agent bin/linux_%/root

dist: $(release-files) ## Build archives, packages, images and the chart in dist/; PLATFORMS= selects
	cd $(DIST) && sha256sum $(notdir $^) >SHA256SUMS

image: $(images) ## Build the image tarballs in dist/, with no container engine

# Go knows best what is out of date.
bin/%/node-agent: FORCE
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) \
		go build -buildvcs=false -ldflags '$(ldflags)' -o $@ ./cmd/node-agent

# The image's files, for the Dockerfile too.
bin/linux_%/root: bin/linux_%/node-agent
	rm -rf $@ && mkdir -p $@/etc/ssl/certs
	cp $< LICENSE $@
	go run ./deploy/image/roots >$@/etc/ssl/certs/ca-certificates.crt
	chmod -R a+rX $@

$(release)_linux_%.image.tar: bin/linux_%/root | $(DIST)/
	$(reproducible-tar) --file $<.tar --directory $< LICENSE etc node-agent
	go run ./deploy/image/pack --layer $<.tar --arch $* --entrypoint /node-agent --created $(SOURCE_DATE_EPOCH) \
		--label org.opencontainers.image.source=https://github.com/dualstack-agent/node-agent \
		--label org.opencontainers.image.licenses=Apache-2.0 --tag $(IMAGE):$(VERSION) --output $@

$(release)_%.tar.gz: bin/%/node-agent | $(DIST)/
	ln -sf node-agent $(<D)/kubectl-node_agent
	$(reproducible-tar) --use-compress-program 'gzip -n' --file $@ LICENSE --directory $(<D) kubectl-node_agent node-agent

bin/completion.bash: bin/$(shell go env GOHOSTOS)_$(HOST_ARCH)/node-agent
	$< completion bash >$@

$(release)_linux_%.deb: bin/linux_%/node-agent bin/completion.bash | $(DIST)/ need-nfpm
	VERSION=$(VERSION) ARCH=$* nfpm package --config deploy/nfpm.yaml --target $@

$(release)_linux_%.rpm: bin/linux_%/node-agent bin/completion.bash | $(DIST)/ need-nfpm
	VERSION=$(VERSION) ARCH=$* nfpm package --config deploy/nfpm.yaml --target $@

# helm records the files' times, which a checkout does not keep.
$(DIST)/node-agent-%.tgz: FORCE | $(DIST)/ need-helm
	rm -rf bin/chart && mkdir -p bin && cp -R deploy/chart bin/chart && cp LICENSE bin/chart
	find bin/chart -exec touch -d @$(SOURCE_DATE_EPOCH) {} +
	helm package bin/chart --version $* --destination $(DIST)

$(DIST)/:
	mkdir -p $@

check-dist: $(addprefix need-,nfpm helm kubectl kube-apiserver etcd) ## Check the last commit's release files, for this machine's platform
	test/dist/check.sh linux_$(HOST_ARCH)

check:: check-dist need-actionlint
	actionlint
