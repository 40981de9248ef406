#!/bin/bash
# Builds a Debian tree and, from it, kind's node image, with no registry and no
# engine. Kubernetes comes from PATH. This script alone uses the network: apt and
# the Go module proxy. It does nothing if what it built before is current.
set -euo pipefail
# shellcheck source=test/kind/offline/lib.sh
. "$(dirname "$0")/lib.sh"
# Whatever the build mounts or starts ends with these namespaces.
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child --mount-proc "$0"
umask 022

WORK=$E2E_STATE/build NODE=$E2E_STATE/build/node
KUBERNETES=$(kubeadm version --output short)
PAUSE=$(kubeadm config images list --kubernetes-version "$KUBERNETES" | grep -o 'pause:.*')
KIND=$(cd "$HERE" && go mod download -json sigs.k8s.io/kind | jq -r .Dir)
PACKAGES=systemd,systemd-sysv,dbus,conntrack,iptables,nftables,iproute2,ethtool,mount,kmod,procps,jq,curl
PACKAGES+=,containerd,runc,containernetworking-plugins,etcd-server,docker.io,docker-cli

debian_tree() {
	local download=(apt-get -qq -o APT::Sandbox::User=root download mmdebstrap)
	"${download[@]}" 2>/dev/null || { apt-get -qq update && "${download[@]}"; }
	dpkg --extract mmdebstrap_*.deb mmdebstrap
	mmdebstrap/usr/bin/mmdebstrap --mode=root --variant=essential --dpkgopt=force-unsafe-io \
		--include="$PACKAGES" trixie base >mmdebstrap.log 2>&1 || { tail -n 20 mmdebstrap.log >&2; exit 1; }
	rm -rf --one-file-system "$BASE"
	mv base "$BASE"
	echo "$PACKAGES" >"$BASE/packages"
}

# pack DIR NAME:TAG [ENTRYPOINT...] turns DIR into DIR.tar, a one-layer image.
pack() {
	local dir=$1 name=$REPOSITORY/$2 parts
	shift 2
	parts=$(mktemp -d -p "$WORK")
	tar -C "$dir" -cf "$parts/layer.tar" .
	jq -n --arg arch "$(dpkg --print-architecture)" --arg sum "$(sha256sum <"$parts/layer.tar")" '{
		architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: ["sha256:" + $sum[:64]]},
		config: {Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"], Entrypoint: $ARGS.positional,
			StopSignal: (env.STOP_SIGNAL // "SIGTERM")}}' --args "$@" >"$parts/config.json"
	jq -n --arg name "$name" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >"$parts/manifest.json"
	tar -C "$parts" -cf "$dir.tar" manifest.json config.json layer.tar
}

# borrow DIR FILE... copies programs from the Debian tree, with the libraries that they load.
borrow() {
	local dir=$1
	shift
	mkdir -p "$dir"
	{ printf '%s\n' "$@"; chroot "$BASE" ldd "$@" | awk '/^\t/' | grep -o '/[^ ]*'; } | sort -u |
		chroot "$BASE" tar -chP -T - | tar -C "$dir" -x 2>/dev/null
}

# pod_images makes the images that kubeadm would pull.
pod_images() {
	local extensions name
	borrow pause /usr/bin/sleep
	pack pause "$PAUSE" /usr/bin/sleep infinity
	borrow etcd /usr/bin/etcd
	pack etcd etcd:3.5.16-0 # as in patches.yaml

	mapfile -t extensions < <(chroot "$BASE" find /usr/lib -path '*/xtables/*.so')
	borrow kube-proxy /usr/sbin/{nft,conntrack,xtables-nft-multi} "${extensions[@]}"
	for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "kube-proxy/usr/sbin/$name"; done
	for name in kube-{apiserver,controller-manager,scheduler,proxy}; do
		borrow "$name" /usr/bin/true # for its ELF loader, which these builds need
		install -D -t "$name/usr/local/bin" "$(command -v "$name")"
		pack "$name" "$name:$KUBERNETES"
	done
}

# node_tree is Debian less the engine, with kind's own files and Kubernetes.
node_tree() {
	local name
	cp -a "$BASE" "$NODE"
	rm -rf "$NODE"/usr/{bin/docker*,sbin/docker*,bin/etcd,libexec/docker,share/{doc,locale,man}} "$NODE"/etc/cni/net.d/*
	cp -r --no-preserve=mode "$KIND/images/base/files/." "$NODE/"
	chmod +x "$NODE"/usr/local/bin/* "$NODE"/kind/bin/*
	for name in kubeadm kubelet kubectl; do install -t "$NODE/usr/bin" "$(command -v "$name")"; done
	install -t "$NODE/usr/local/bin" "$HERE/node-init.sh"
	ln -s /usr/bin/containerd "$NODE/usr/local/bin/"
	mkdir -p "$NODE"/{opt/cni,etc/kubernetes/manifests,kind/manifests}
	ln -s /usr/lib/cni "$NODE/opt/cni/bin"
	echo "$KUBERNETES" >"$NODE/kind/version"
	jq -n '{apiVersion: "storage.k8s.io/v1", kind: "StorageClass", metadata: {name: "none"},
		provisioner: "kubernetes.io/no-provisioner"}' >"$NODE/kind/manifests/default-storage.yaml"
	# Without CAP_SYS_RESOURCE no OOM score may be lowered. The base spec only fakes DMI IDs in pods.
	sed -i -e "s|sandbox_image = .*|sandbox_image = \"$REPOSITORY/$PAUSE\"|" \
		-e '/restrict_oom_score_adj/s/false/true/' -e '/base_runtime_spec/d' "$NODE/etc/containerd/config.toml"
}

# node_units starts only what a node needs, and nothing that reaches the machine's kernel or devices.
node_units() {
	rm -rf "$NODE"/etc/systemd/system/*.wants "$NODE"/usr/lib/{{sysctl,modules-load,binfmt}.d,systemd/system-generators}/*
	find "$NODE"/usr/lib/systemd/system/{sysinit,sockets,multi-user,timers,local-fs}.target.wants -type l \
		! -name systemd-journald.service ! -name systemd-journald.socket ! -name systemd-journald-dev-log.socket \
		! -name systemd-sysctl.service ! -name 'dbus.*' -delete
	chroot "$NODE" systemctl -q enable containerd kubelet undo-mount-hacks
	chroot "$NODE" systemctl -q mask getty.target {console-getty,getty@,serial-getty@,modprobe@}.service \
		systemd-{udevd,timesyncd,modules-load,binfmt,random-seed,pstore,remount-fs,logind}.service \
		proc-sys-fs-binfmt_misc.{auto,}mount systemd-journald-audit.socket
	printf 'ReadKMsg=no\nAudit=\n' >>"$NODE/etc/systemd/journald.conf"
}

# preload puts the pods' images in the node's containerd, which unpacks each at its first use.
preload() {
	local image
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >"$NODE/run/import.toml"
	unshare --net chroot "$NODE" containerd --config /run/import.toml >import.log 2>&1 &
	await 60 test -S "$NODE/run/containerd/containerd.sock"
	for image in *.tar; do chroot "$NODE" ctr -n k8s.io images import --no-unpack - <"$image" >/dev/null; done
	kill $!
	wait
}

inputs=$({ echo "$KUBERNETES $KIND"; cat "$HERE"/{lib,node-image,node-init}.sh; } | sha256sum)
[ "$inputs" != "$(cat "$E2E_STATE/node.inputs" 2>/dev/null)" ] || exit 0

echo "Building the node image in $E2E_STATE."
rm -rf --one-file-system "$WORK"
mkdir -p "$WORK"
cd "$WORK"
[ "$PACKAGES" = "$(cat "$BASE/packages" 2>/dev/null)" ] || debian_tree
pod_images
node_tree
mount --bind "$NODE" "$NODE"
mount -t proc proc "$NODE/proc"
mount -t tmpfs tmpfs "$NODE/run"
node_units
preload
umount -R "$NODE"
STOP_SIGNAL=SIGRTMIN+3 pack "$NODE" node:1 /usr/local/bin/node-init.sh /usr/local/bin/entrypoint /sbin/init

mv "$NODE.tar" "$E2E_STATE/"
echo "$inputs" >"$E2E_STATE/node.inputs"
cd "$E2E_STATE"
rm -rf --one-file-system "$WORK"
echo "Built the node image in $SECONDS s."
