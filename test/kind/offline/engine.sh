#!/bin/bash
# A Docker engine in namespaces of its own, with no link to the outside.
#
#   engine.sh up               start it, and load the node image
#   engine.sh exec COMMAND...  run a client of it, in its network namespace
#   engine.sh down             end it with all its containers, and delete their state
set -euo pipefail
# shellcheck source=test/kind/offline/lib.sh
. "$(dirname "$0")/lib.sh"

up() {
	if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
		echo 'The private engine needs cgroup v1. On this machine, start Docker and let it reach a registry.' >&2
		exit 1
	fi
	mkdir "$RUN" "$RUN"/{root,upper,work,data,sock,bin}
	ln -s "$BASE/usr/bin/docker" "$RUN/bin/"
	setsid -f env -i PATH=/usr/sbin:/usr/bin E2E_STATE="$E2E_STATE" "$HERE/engine.sh" isolate \
		>"$E2E_STATE/engine.log" 2>&1 </dev/null
	await 120 "$HERE/engine.sh" exec docker info || { tail "$E2E_STATE/engine.log" >&2; exit 1; }
	"$HERE/engine.sh" exec docker load --quiet --input "$E2E_STATE/node.tar"
}

client() {
	local pid
	pid=$(engine_pid) || { echo 'The private engine is not running.' >&2; exit 1; }
	# kind would copy proxy variables into the nodes.
	exec nsenter --target "$pid" --net env -i PATH="$RUN/bin:$PATH" HOME="$RUN" \
		DOCKER_HOST="unix://$RUN/sock/docker.sock" E2E_ENGINE_PROC="/proc/$pid/root/proc" "$@"
}

down() {
	local pid group
	# The end of a PID namespace's first process is the end of all in it.
	if pid=$(engine_pid); then kill -KILL "$pid"; fi
	if [ -f "$RUN/cgroups" ]; then
		while read -r group; do await 60 remove_cgroup "$group"; done <"$RUN/cgroups"
	fi
	rm -rf --one-file-system "$RUN"
}

remove_cgroup() { [ ! -d "$1" ] || find "$1" -depth -type d -exec rmdir {} +; }

# isolate nests the engine under the caller's cgroups, so that their limits still apply.
isolate() {
	local controller path parent group file
	while IFS=: read -r _ controller path; do
		controller=${controller#name=}
		parent=/sys/fs/cgroup/${controller:-unified}${path%/}
		group=$parent/kind-$$
		mkdir "$group"
		echo "$group" >>"$RUN/cgroups"
		if [ "$controller" = cpuset ]; then
			for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$group/$file"; done
		fi
		echo $$ >"$group/cgroup.procs"
	done <<<"$(cat /proc/self/cgroup)"
	exec unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child "$0" serve
}

# serve runs in the new namespaces.
serve() {
	local stat dir controller
	[ $$ = 1 ] || { echo 'Use "engine.sh up".' >&2; exit 2; }
	read -ra stat </proc/self/stat # still the machine's /proc
	echo "${stat[0]} ${stat[21]}" >"$RUN/pid"

	mount -t overlay -o "lowerdir=$BASE,upperdir=$RUN/upper,workdir=$RUN/work" overlay "$RUN/root"
	cd "$RUN/root"
	mkdir -p old sock var/lib/docker
	mount --bind "$RUN/data" var/lib/docker
	mount --bind "$RUN/sock" sock
	mount -t proc proc proc
	mount -t sysfs -o ro sysfs sys
	for dir in run dev sys/fs/cgroup; do mount -t tmpfs -o mode=755 tmpfs "$dir"; done

	# A privileged container gets every device that the engine sees, so show only these.
	cp -a /dev/{null,zero,full,random,urandom,tty} dev/
	cp -a /dev/null dev/kmsg
	mkdir dev/{pts,shm}
	mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
	ln -s pts/ptmx dev/ptmx

	while IFS=: read -r _ controller _; do
		dir=${controller#name=}
		dir=sys/fs/cgroup/${dir:-unified}
		mkdir "$dir"
		case $controller in
		'') mount -t cgroup2 cgroup2 "$dir" ;; # or runc leaves every node's systemd in the same v2 group
		name=*) mount -t cgroup -o "none,$controller" cgroup "$dir" ;;
		*) mount -t cgroup -o "$controller" cgroup "$dir" ;;
		esac
	done </proc/self/cgroup

	# dockerd would raise the machine's kernel.keys.root_maxkeys.
	mount --bind proc/sys proc/sys
	mount --bind proc/sys/net proc/sys/net
	mount -o remount,bind,ro proc/sys

	echo 'nameserver 127.0.0.1' >etc/resolv.conf # with none, dockerd falls back to public ones
	ip link set lo up
	pivot_root . old
	hash -r
	umount -l /old
	mount --make-rshared /
	exec tini -- dockerd --host unix:///sock/docker.sock
}

case ${1:-} in
up | down | isolate | serve) "$1" ;;
exec) client "${@:2}" ;;
*) echo 'usage: engine.sh up | exec COMMAND... | down' >&2; exit 2 ;;
esac
