package kubelet

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// Installation is what install has left on a Host.
type Installation struct {
	Distribution Distribution
	// Pair is what resolve last wrote to PairFile. It is nil if the unit has not run.
	Pair     nodeip.Pair
	PairFile string
	// Overridden names a file whose ExecStart has changed since our drop-in copied it.
	Overridden string
}

// Installation returns what is installed, or nil.
func (h Host) Installation() (*Installation, error) {
	for _, d := range Distributions() {
		l := d.layout()
		files, _, err := h.installed(l)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			continue
		}
		found := &Installation{Distribution: d, PairFile: l.pairFile}
		if found.Pair, err = h.readPair(l); err != nil || d != Kubeadm {
			return found, err
		}
		s, err := h.readService(l.units[0])
		if len(s.commands) > 0 && !strings.Contains(files[dropInPath(l.units[0])], "\nExecStart="+s.commands[0]+pairFlag) {
			found.Overridden = s.source
		}
		return found, err
	}
	return nil, nil
}

func (h Host) readPair(l layout) (nodeip.Pair, error) {
	file, err := h.locate(l.pairFile)
	if err != nil {
		return nil, err
	}
	return l.format.ReadFile(file)
}

// CommandLine returns that of the running kubelet, or nil if there is no such
// process. Under k3s there is none, as the kubelet is a part of k3s.
func (h Host) CommandLine() ([]string, error) {
	proc := filepath.Join(h.root, "proc")
	names, err := h.list("/proc", "")
	if err != nil {
		return nil, err
	}
	ours, _ := os.Readlink(filepath.Join(proc, "self/ns/net"))
	for _, pid := range names {
		// Most names that fail are not processes, or have just ended.
		data, _ := os.ReadFile(filepath.Join(proc, pid, "cmdline"))
		args := strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
		if path.Base(args[0]) != "kubelet" {
			continue
		}
		// A kubelet in a container is another node's. Only root can tell.
		if theirs, _ := os.Readlink(filepath.Join(proc, pid, "ns/net")); theirs == "" || theirs == ours {
			return args, nil
		}
	}
	return nil, nil
}
