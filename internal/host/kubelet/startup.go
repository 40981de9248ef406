package kubelet

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// startup is what one unit would start the kubelet with if our files were not
// there. Install and doctor both judge a host by it.
type startup struct {
	service
	environment environment
	// words are those of the unit's command, as systemd expands them.
	words []word
	// settings are the keys of the configuration files of k3s or RKE2, and then the flags.
	settings settings
	// replaced are the keys that drop what earlier files said, even if they are empty.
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

// etcdPods returns the static pods that have etcd in their names. It looks in
// every directory that is named anywhere, as missing a member does more harm
// than finding one that is no longer used.
func (h Host) etcdPods(s startup) ([]string, error) {
	configs, err := h.kubeletConfigFiles(s)
	if err != nil {
		return nil, err
	}
	flag := s.settings.last("pod-manifest-path")
	dirs := []word{{flag.value, flag.source}}
	for _, file := range slices.Backward(configs) {
		text, _, err := h.read(file)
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
	var pods []string
	for _, name := range append(dirs, word{text: "/etc/kubernetes/manifests"}) {
		files, err := h.filesAt(s, name, "")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if base := path.Base(file); strings.Contains(base, "etcd") && !strings.HasPrefix(base, ".") {
				pods = append(pods, file)
			}
		}
	}
	return pods, nil
}

func (h Host) kubeletConfigFiles(s startup) ([]string, error) {
	var configs []string
	for _, flag := range []setting{s.settings.last("config"), s.settings.last("config-dir")} {
		files, err := h.filesAt(s, word{flag.value, flag.source}, ".conf")
		if err != nil {
			return nil, err
		}
		configs = append(configs, files...)
	}
	return configs, nil
}

// filesAt returns the file of that name or, of a directory, its files that end in suffix.
func (h Host) filesAt(s startup, name word, suffix string) ([]string, error) {
	if name.text == "" {
		return nil, nil
	}
	place, err := s.locate(name)
	if err != nil {
		return nil, err
	}
	if !h.isDir(place) {
		return []string{place}, nil
	}
	names, err := h.list(place, suffix)
	var files []string
	for _, n := range names {
		if file := path.Join(place, n); !h.isDir(file) {
			files = append(files, file)
		}
	}
	return files, err
}
