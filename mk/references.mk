# The pages in docs/reference are written by the tests that check them.

reference-tests = go test -count=1 -run 'Reference$$' ./cmd/node-agent ./test/reference

.PHONY: references

references: ## Generate docs/reference from the code
	UPDATE_REFERENCES=1 $(reference-tests)

check::
	$(reference-tests)
