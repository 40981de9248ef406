# Without the race detector, for speed. `make test-slow` runs a few with it.
histories = cd test/faults && GOGC=400 go test -timeout 0 -histories $(or $(HISTORIES),$1) -seed $(or $(SEED),$2)

.PHONY: faults soak
check:: faults

faults: ## Run 300 histories of changes and faults, always the same; SEED=, HISTORIES= select others
	$(call histories,300,1)

soak: ## Run 10,000 such histories, new ones each time
	$(call histories,10000,$(shell date +%s))
