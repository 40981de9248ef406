# `make test` runs only the seed corpora. Go fuzzes one target at a time.
FUZZTIME ?= 1m

.PHONY: fuzz
fuzz: ## Fuzz each parser; FUZZTIME= says for how long
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "./$$(dirname $$file)" || exit; \
	done
