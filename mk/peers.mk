# These need the two controllers' binaries, so `make check` replays their recordings instead.
peer-tests = go test -tags peers -count 1 -timeout 20m ./test/peers/live $1 -ccm '$(abspath $(CCM))' -lbc '$(abspath $(LBC))'

.PHONY: test-peers record-peers

test-peers: need-kube-apiserver need-etcd need-helm ## Adopt the NLBs of the real controllers; CCM= and LBC= name their binaries
	$(call peer-tests,)

record-peers: need-kube-apiserver need-etcd ## Rewrite test/peers/recordings from the controllers that CCM= and LBC= name
	RECORD_PEERS=1 $(call peer-tests,-run '^TestRecord$$')
