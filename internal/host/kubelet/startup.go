package kubelet

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// startup describes how one unit would start the kubelet if our files were not there. Both install
// and doctor check a host by it.
type startup struct {
	service
	environment environment
	// words are those of the unit's command, as systemd expands them.
	words []word
	// settings are the keys of the configuration files of k3s or RKE2, and then the flags.
	settings settings
	// replaced are the keys that were written without a +, and so discard what earlier files set.
	// They are listed apart because an empty one leaves nothing in settings.
	replaced settings
	// configFile is that of k3s or RKE2. More are read from configFile + ".d".
	configFile string
	// pairFile is where resolve must write for this unit.
	pairFile string
	// etcdFiles are where a member of etcd would have its address.
	etcdFiles []string
}

// startups returns one for each unit that gets a drop-in.
func (h Host) startups(d Distribution, have installed) ([]startup, error) {
	if d.isRancher() {
		return h.rancherStartups(d, have)
	}
	s, err := h.readStartup(kubeletUnit)
	if err != nil {
		return nil, err
	}
	s.pairFile = envPairFile
	s.etcdFiles, err = h.etcdPods(s)
	return []startup{s}, err
}

// readStartup reads what systemd contributes.
func (h Host) readStartup(unit string) (s startup, err error) {
	if s.service, err = h.readService(unit); err != nil {
		return s, err
	}
	if s.environment, err = h.readEnvironment(s.service); err != nil {
		return s, err
	}
	s.words, err = s.expand(s.command(), s.environment)
	s.settings = parseFlags(s.words)
	return s, err
}

// etcdPods returns the static pods that have etcd in their names. It looks in every directory
// that any flag or configuration file names, even an overridden one, because missing a member
// of etcd does more harm than finding one that is no longer used.
func (h Host) etcdPods(s startup) ([]string, error) {
	configs, err := h.filesAt(s, ".conf", s.flag("config"), s.flag("config-dir"))
	if err != nil {
		return nil, err
	}
	dirs := []word{s.flag("pod-manifest-path")}
	for _, file := range slices.Backward(configs) {
		text, err := h.read(file)
		if err != nil {
			return nil, err
		}
		var config struct {
			StaticPodPath string `json:"staticPodPath"`
		}
		if err := yaml.Unmarshal([]byte(text), &config); err != nil {
			return nil, fmt.Errorf("%s is not a kubelet's configuration: %w", file, err)
		}
		dirs = append(dirs, word{config.StaticPodPath, file})
	}
	pods, err := h.filesAt(s, "", append(dirs, word{text: "/etc/kubernetes/manifests"})...)
	return slices.DeleteFunc(pods, func(file string) bool {
		return !strings.Contains(path.Base(file), "etcd") || strings.HasPrefix(path.Base(file), ".")
	}), err
}

// flag returns the value that counts for a flag or key with any of those spellings.
func (s startup) flag(names ...string) word {
	last := s.settings.last(names...)
	return word{last.value, last.source}
}

// filesAt returns the files with those names. A directory stands for its files that end in suffix.
func (h Host) filesAt(s startup, suffix string, names ...word) ([]string, error) {
	var all []string
	for _, name := range names {
		if name.text == "" {
			continue
		}
		place, err := s.locate(name)
		files := []string{place}
		if err == nil && h.isDir(place) {
			files, err = h.list(place, suffix)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(files, h.isDir)...)
	}
	return all, nil
}
