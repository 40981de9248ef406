package kubelet

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// resolveWait is within the 90 seconds that systemd allows a start by default.
const resolveWait = "60s"

// pairFlag follows the unit's own command, since the last --node-ip wins.
const pairFlag = " --node-ip=${" + envVariable + "}"

// dropIn returns the section that runs resolve before s. As an ExecStartPre it
// runs at every start, and its failure is the unit's, which systemd shows and retries.
func dropIn(r Request, l layout, s service) (string, error) {
	lines := []string{"[Service]"}
	for _, setting := range r.Environment {
		lines = append(lines, "Environment="+quote(setting))
	}
	args := slices.Concat([]string{"resolve"}, r.ResolveArgs,
		[]string{"--wait=" + resolveWait, "--fallback", "--output=" + string(l.format), "--write=" + l.pairFile})
	lines = append(lines, "ExecStartPre="+commandLine(r.Binary, args...))

	// k3s and RKE2 may be installed later, and their units restart already.
	if l.configFile == "" && (s.restart == "" || s.restart == "no") {
		lines = append(lines, "Restart=on-failure", "RestartSec=5s")
	}
	if r.Distribution == Kubeadm {
		command, err := kubeletCommand(r, s)
		if err != nil {
			return "", err
		}
		lines = append(lines,
			"EnvironmentFile=-"+l.pairFile,
			"# The command of "+quote(s.source)+", with our flags last.",
			"# Run node-agent install again if that command changes.",
			"ExecStart=",
			"ExecStart="+command)
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// kubeletCommand returns the unit's command with our flags added. Setting
// KUBELET_EXTRA_ARGS instead would either lose to /etc/default/kubelet or
// discard what the user has there.
func kubeletCommand(r Request, s service) (string, error) {
	if len(s.commands) == 0 {
		return "", fmt.Errorf("no kubelet.service with an ExecStart is in %s; install the kubelet first", strings.Join(unitDirs(), ", "))
	}
	if s.overridesUs {
		return "", fmt.Errorf("%s sets ExecStart and is read after %s.conf, so the kubelet would not get the pair; give it a name that sorts earlier", s.source, fileStem)
	}
	args, err := s.args()
	if err != nil {
		return "", err
	}
	isKubelet := func(arg string) bool { return path.Base(arg) == "kubelet" }
	if len(s.commands) > 1 || !slices.ContainsFunc(args, isKubelet) || slices.Contains(args, "-c") {
		return "", fmt.Errorf("%s starts the kubelet through %q, to which a flag cannot be added safely; "+
			"start the kubelet directly, or have that command pass --node-ip=\"$(node-agent resolve --wait 1m)\"", s.source, strings.Join(s.commands, "; "))
	}
	command := s.commands[0] + pairFlag
	if r.ExternalCloudProvider {
		command += " --cloud-provider=external"
	}
	return command, nil
}
