pin.moto_server       := conda:moto=5.1.22,flask=3.1.3,flask-cors=6.0.2
pin.ec2-metadata-mock := go:github.com/aws/amazon-ec2-metadata-mock/cmd/ec2-metadata-mock@v1.13.0

.PHONY: conformance
conformance: need-moto_server need-ec2-metadata-mock need-kube-apiserver need-etcd need-helm ## Check the agent against moto and AWS's metadata mock
	go test -tags conformance -count 1 -timeout 15m ./test/conformance
