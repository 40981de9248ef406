# shellcheck shell=bash disable=SC2034
# Shared by the scripts of the private engine, which need root.

HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# Not in the checkout: it holds a socket, whose path must be short, and a root file system.
export E2E_STATE=${E2E_STATE:-/var/cache/node-agent-e2e}
BASE=$E2E_STATE/base # Debian: the engine's root, and the start of the node image
RUN=$E2E_STATE/run   # exists while the engine does
REPOSITORY=kind.invalid

# engine_pid prints the ID of the engine's first process, and fails if that has ended.
engine_pid() {
	local pid started
	[ -s "$RUN/pid" ] && read -r pid started <"$RUN/pid" &&
		[ "$(cut -d' ' -f22 "/proc/$pid/stat" 2>/dev/null)" = "$started" ] && echo "$pid"
}

# await SECONDS COMMAND... polls until the command succeeds.
await() {
	local end=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ $SECONDS -lt $end ] || { echo "timed out: $*" >&2; return 1; }
		sleep 0.2
	done
}
