.PHONY: record-release

record-release: ## Record this checkout as RELEASE=<version>, for the upgrade test
	$(if $(RELEASE),,$(error name the release: make record-release RELEASE=v1.2.3))
	RECORD_RELEASE='$(RELEASE)' go test -count=1 ./test/upgrade
