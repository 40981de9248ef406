#!/bin/bash
# check.sh PLATFORM checks the release of the last commit: two clones build the same
# bytes, and the binary does the main job however it was installed. Use `make check-dist`.
set -euo pipefail
platform=$1
commit=$(git rev-parse --short HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# release NAME UMASK
release() (
	umask "$2"
	git clone --quiet --no-checkout "file://$PWD" "$work/$1"
	git -C "$work/$1" checkout --quiet --detach "$commit"
	make --silent -C "$work/$1" dist PLATFORMS="$platform" >/dev/null
)
release first 022
release second 077
diff "$work"/{first,second}/dist/SHA256SUMS
(cd "$work/first/dist" && sha256sum --check SHA256SUMS)

mkdir "$work/archive"
tar -xzf "$work"/first/dist/*_"$platform".tar.gz -C "$work/archive"
dpkg-deb --extract "$work"/first/dist/*.deb "$work/deb"
(cd "$work/first" && GOBIN=$work/go go install -buildvcs=true ./cmd/node-agent)
helm lint --quiet --strict --set nodeAddresses=manage "$work"/first/dist/*.tgz
rm -rf "$work"/{first,second}

for folder in "$work"/{archive,deb/usr/bin}; do
	PATH=$folder:$PATH kubectl node-agent status --help | grep -F 'kubectl node-agent status [SERVICE]'
done

go test -c -o "$work/scenario.test" ./test/scenario
for binary in "$work"/{archive,deb/usr/bin,go}/node-agent; do
	echo "${binary#"$work"/}:"
	"$binary" version | grep -F "commit ${commit:0:7}"
	(cd test/scenario && BED_AGENT=$binary "$work/scenario.test" -test.v -test.run '^TestMainJob$') >"$work/log" 2>&1 ||
		{ cat "$work/log"; exit 1; }
	grep '^--- PASS: TestMainJob ' "$work/log"
done
