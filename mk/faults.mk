# Without the race detector, which makes a history ten times slower. `make test` runs a few with it.
histories = go test -count 1 -timeout 0 ./test/faults -histories $(or $(HISTORIES),$1) -seed $(or $(SEED),$2)

.PHONY: faults soak
check:: faults

faults: ## Run 300 histories of changes and faults, always the same; SEED=, HISTORIES= select others
	$(call histories,300,1)

soak: ## Run 10,000 such histories, new ones each time
	$(call histories,10000,$(shell date +%s))
