#!/bin/bash
# run.sh COMMAND... runs the command as a client of a private engine, which
# exists for that long. It fails if the machine is not left as it was.
set -euo pipefail
# shellcheck source=test/kind/offline/lib.sh
. "$(dirname "$0")/lib.sh"

if [ "$(id -u)" != 0 ] || ! hash apt-get jq ip; then
	echo 'With no Docker engine or no registry, the kind tests need root on Debian or Ubuntu, with jq and iproute2.' >&2
	exit 1
fi

# machine prints what privileged containers could change. Sysctls that cannot be written are counters.
machine() {
	find /proc/sys/{fs,kernel,net,vm} -type f -perm -u=rw ! -name ns_last_pid -exec grep -s '' {} + || true
	cat /proc/self/mounts
	ip -brief address
	ip route
}

mkdir -p "$E2E_STATE"
exec {lock}>"$E2E_STATE/lock"
flock "$lock"
before=$(machine)

"$HERE/engine.sh" down # in case an earlier run was killed
"$HERE/node-image.sh"
trap '"$HERE/engine.sh" down' EXIT
"$HERE/engine.sh" up {lock}>&-
"$HERE/engine.sh" exec "$@" -node-image="$REPOSITORY/node:1" -patches="$HERE/patches.yaml"
"$HERE/engine.sh" down

if ! diff <(echo "$before") <(machine); then
	echo "The machine's sysctls, mounts or network changed while the tests ran." >&2
	exit 1
fi
