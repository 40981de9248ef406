package kubelet

import (
	"path"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// resolveWait is how long resolve waits for an address. It is under the 90 seconds that systemd
// allows a unit to start by default.
// https://www.freedesktop.org/software/systemd/man/latest/systemd.service.html#TimeoutStartSec=
const resolveWait = "60s"

// These flags are added after the unit's own, since the last use of a flag wins.
const (
	pairFlag     = " --node-ip=${" + envVariable + "}"
	externalFlag = " --cloud-provider=external"
)

// nodeadmMark tells the kubelet's drop-in for nodeadm from that for kubeadm.
const nodeadmMark = "# It is for nodeadm."

// renderDropIn returns the drop-in that runs resolve before the unit of s. ExecStartPre runs at
// every start, and if it fails, systemd reports the unit as failed and tries again.
func renderDropIn(r Request, s startup) string {
	var lines []string
	if r.Distribution == Nodeadm {
		lines = append(lines, nodeadmMark)
	}
	lines = append(lines, "[Service]")
	for _, setting := range r.Environment {
		lines = append(lines, "Environment="+quote(setting))
	}
	args := slices.Concat([]string{"resolve"}, r.ResolveArgs,
		[]string{"--wait=" + resolveWait, "--fallback", "--output=" + string(r.Distribution.format()), "--write=" + s.pairFile})
	lines = append(lines, "ExecStartPre="+quoteCommand(r.Binary, args...))
	if !r.Distribution.isRancher() {
		lines = append(lines, kubeletLines(r, s)...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// kubeletLines repeat the unit's command with our flags added. Setting
// KUBELET_EXTRA_ARGS instead would either lose to /etc/default/kubelet or
// discard what the user has there.
func kubeletLines(r Request, s startup) []string {
	var lines []string
	if restart := s.directives.last("Restart").value; restart == "" || restart == "no" {
		lines = append(lines, "Restart=on-failure", "RestartSec=5s")
	}
	command := s.command().value + pairFlag
	if r.ExternalCloudProvider {
		command += externalFlag
	}
	return append(lines,
		"EnvironmentFile=-"+s.pairFile,
		"# The command of "+quote(s.command().source)+", with our flags last.",
		"# Run node-agent install again if that command changes.",
		"ExecStart=",
		"ExecStart="+command)
}

// dropIn is a drop-in that install wrote, parsed again. It is the record of what was installed, so
// uninstall does not depend on a configuration that may have changed since.
type dropIn struct {
	service
	// request lacks ResolveArgs, Environment and Resolve.
	request  Request
	pairFile string
	format   Format
}

// distributionOf returns the distribution that a drop-in of unit with that text is for, or "".
func distributionOf(unit, text string) Distribution {
	switch name, _, _ := strings.Cut(strings.TrimSuffix(unit, ".service"), "-"); {
	case unit == nodeadmUnit || unit == kubeletUnit && strings.Contains(text, nodeadmMark):
		return Nodeadm
	case unit == kubeletUnit:
		return Kubeadm
	case Distribution(name).isRancher():
		return Distribution(name)
	default:
		return ""
	}
}

// parseDropIn takes the defaults for what it cannot read, as a damaged drop-in
// must still be replaced or removed.
func parseDropIn(unit, text string) dropIn {
	d := distributionOf(unit, text)
	ours := dropIn{service: service{unit: unit}, request: Request{Distribution: d}, pairFile: envPairFile, format: d.format()}
	ours.directives, _ = parseUnit(text, dropInPath(unit), earlierFile)
	words, _ := ours.expand(ours.directives.last("ExecStartPre"), nil)
	if len(words) > 0 {
		ours.request.Binary = words[0].text
	}
	flags := parseFlags(words)
	ours.request.Spec, _ = nodeip.ParseSpec(flags.last("node-ip").value)
	ours.request.ExternalCloudProvider = strings.HasSuffix(ours.command().value, pairFlag+externalFlag)

	switch written := flags.last("write").value; {
	case unit == nodeadmUnit:
		ours.pairFile, ours.format = nodeadmPairFile, NodeConfig
	case d.isRancher() && path.IsAbs(written) && path.Base(written) == pairName:
		ours.pairFile = path.Clean(written)
	case d.isRancher():
		ours.pairFile = pairFileOf(d.defaultConfigFile())
	}
	return ours
}
