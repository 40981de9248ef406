# `make test` samples these calls, since trying them all takes minutes.
.PHONY: test-crashes
test-crashes: ## Kill the leader, or lose the reply, at every AWS call in the life of a load balancer
	GOGC=400 go test -timeout 15m -run 'TestKillAfterEach|TestEachWrite|TestDeleteRightAfterEach' ./test/virtual -stride 1

check:: test-crashes
