.PHONY: test-upgrade record-release

# It is apart from `make test`, since the race detector makes it ten times as slow.
test-upgrade: ## Take over what each release left behind, and keep its promises
	go test ./test/upgrade

check:: test-upgrade

record-release: ## Record this checkout as RELEASE=<version>, for the upgrade test
	$(if $(RELEASE),,$(error name the release: make record-release RELEASE=v1.2.3))
	RECORD_RELEASE='$(RELEASE)' go test -count=1 ./test/upgrade

# One slow scenario rolls back to the first release, which is built from this repository's history.
test-slow: bin/first-release/node-agent

bin/first-release/node-agent:
	src=$$(mktemp -d) && trap 'rm -rf "$$src"' EXIT && git archive 1da5dcc | tar -x -C "$$src" && \
		go build -C "$$src" -buildvcs=false -o $(abspath $@) ./cmd/node-agent
