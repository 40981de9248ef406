# `make help` lists the targets.

# Everything but the race tests builds with the release's settings, so that
# a cold run compiles the dependencies twice and no more. Tests leave vetting
# to `make vet`, for the same reason.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -vet=off

# Build tags that keep slow or demanding tests out of `make test`.
TAGS := conformance,e2e,peers,slow,soak

.DEFAULT_GOAL := build
.PHONY: build test test-slow vet lint fmt check demo bench clean help

build: ## Build bin/node-agent, static
	go build -o bin/node-agent ./cmd/node-agent

test-with-race = GOGC=400 CGO_ENABLED=1 GOFLAGS='$(filter-out -trimpath,$(GOFLAGS))' go test -race -timeout 20m

# The race detector makes these several times as slow, so they get it in `make test-slow`. No result
# in virtual time depends on the machine's load, so they take the processor while the scenarios wait.
in-virtual-time := ./test/virtual ./test/faults

test: need-kube-apiserver need-etcd ## Run unit tests, scenarios and the tests in virtual time
	GOGC=400 nice go test $(in-virtual-time) & virtual=$$!; \
		$(test-with-race) $$(go list ./... | grep -v -e /test/upgrade $(in-virtual-time:.%=-e %)); rest=$$?; wait $$virtual && exit $$rest

test-slow: need-kube-apiserver need-etcd ## Run the scenarios that take minutes of real time, and the tests in virtual time with the race detector
	nice env $(test-with-race) $(in-virtual-time) & virtual=$$!; \
		go test -tags slow -timeout 20m -run '^TestSlow' ./test/scenario; slow=$$?; wait $$virtual && exit $$slow

vet: ## Compile and vet every package, under every build tag
	go vet -tags $(TAGS) ./...
	go -C test/gitops vet ./...

# The linter caches findings by a package's content, but with the paths where it first saw them, and looks for
# nolint comments there. So checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE = $(TOOLS)/golangci-lint-cache
lint: vet need-golangci-lint ## Run go vet and golangci-lint
	golangci-lint run --build-tags $(TAGS)
	cd test/gitops && golangci-lint run

fmt: need-golangci-lint ## Format the code
	golangci-lint fmt

check:: ## Check generated files and packaging

demo: need-kube-apiserver need-etcd ## Show the agent at work on a local cluster; KEEP=1 leaves it up
	go build -o bin/demo ./test/demo
	bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

bench: need-kube-apiserver need-etcd need-helm ## Measure speed and cost; SIZES=, ROWS= select, CCM=, LBC= add the peers' binaries
	go build -o bin/bench ./test/bench
	bin/bench -sizes '$(SIZES)' -rows '$(ROWS)' -ccm '$(CCM)' -lbc '$(LBC)'

clean: ## Remove what was built, but not the tools in .tools
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(sort $(wildcard mk/*.mk))
