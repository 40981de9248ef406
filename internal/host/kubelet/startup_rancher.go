package kubelet

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
)

// rancherStartups reads the units of k3s or RKE2, and their configuration.
func (h Host) rancherStartups(d Distribution, have installed) ([]startup, error) {
	units, err := h.rancherUnits(d)
	if err != nil {
		return nil, err
	}
	var startups []startup
	for _, unit := range units {
		s, err := h.readStartup(unit)
		if err != nil {
			return nil, err
		}
		_, hasDropIn := have.files[dropInPath(unit)]
		if !s.runs(d) && !slices.Contains(d.units(), unit) && !hasDropIn {
			continue // it only has a similar name, as k3s-backup.service might
		}
		if !s.runs(d) && s.exists() {
			return nil, fmt.Errorf("%s does not run %[2]s server or %[2]s agent directly, so its flags cannot be known; "+
				"make that its ExecStart, and put its variables in an EnvironmentFile", s.command().source, d)
		}
		startups = append(startups, s)
	}
	// A unit that is not installed yet gets a drop-in too, because the distribution's installer may
	// start it at once. It is assumed to use the same configuration file as an installed unit.
	configFile := d.defaultConfigFile()
	for i := range startups {
		if s := &startups[i]; s.exists() {
			if s.configFile, err = h.findConfigFile(d, *s); err != nil {
				return nil, err
			}
			configFile = s.configFile
		}
	}
	for i := range startups {
		s := &startups[i]
		s.configFile = cmp.Or(s.configFile, configFile)
		if err := h.addConfig(d, s); err != nil {
			return nil, err
		}
	}
	return startups, nil
}

// rancherUnits returns the usual units, and those that INSTALL_K3S_NAME may have made.
func (h Host) rancherUnits(d Distribution) ([]string, error) {
	units := d.units()
	for _, dir := range unitDirs() {
		files, err := h.list(dir, ".service")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if name := path.Base(file); strings.HasPrefix(name, string(d)+"-") && !strings.Contains(name, "@") && !slices.Contains(units, name) {
				units = append(units, name)
			}
		}
	}
	return units, nil
}

func (s startup) hasWord(text string) bool {
	return slices.ContainsFunc(s.words, func(w word) bool { return w.text == text })
}

// runs reports whether the unit's command is a server or an agent of d.
func (s startup) runs(d Distribution) bool {
	return (s.hasWord("server") || s.hasWord("agent")) && strings.HasPrefix(path.Base(s.words[0].text), string(d))
}

// variable returns the environment variable that sets a flag of d, such as K3S_DATA_DIR.
func (s startup) variable(d Distribution, flag string) word {
	return s.environment[strings.ToUpper(string(d)+"_"+strings.ReplaceAll(flag, "-", "_"))]
}

// findConfigFile looks as k3s does before it parses its flags: the variable wins,
// then the first --config or -c in exactly that spelling.
// https://github.com/k3s-io/k3s/blob/main/pkg/configfilearg/parser.go
func (h Host) findConfigFile(d Distribution, s startup) (string, error) {
	name := s.variable(d, "config-file")
	for i := 0; i < len(s.words) && name.text == ""; i++ {
		flag, value, hasValue := strings.Cut(s.words[i].text, "=")
		if flag != "--config" && flag != "-c" {
			continue
		}
		if name = (word{value, s.words[i].source}); !hasValue && i+1 < len(s.words) {
			name = s.words[i+1]
		}
	}
	if name.text == "" {
		return d.defaultConfigFile(), nil
	}
	if strings.Contains(name.text, "://") {
		return "", fmt.Errorf("%s gives %s a URL for its configuration, which is not a file that the pair can be put beside; use a local file", name.source, d)
	}
	file, err := s.locate(name)
	if err != nil {
		return "", err
	}
	if err := h.checkPersistent(file + ".d"); err != nil {
		return "", fmt.Errorf("%s names the configuration %s, beside which the pair would go, and %w; move it to %s", name.source, file, err, d.defaultConfigFile())
	}
	return file, nil
}

// addConfig completes s with what its configuration files say.
func (h Host) addConfig(d Distribution, s *startup) error {
	s.pairFile = pairFileOf(s.configFile)
	dropIns, err := h.list(s.configFile+".d", "")
	if err != nil {
		return err
	}
	dropIns = slices.DeleteFunc(dropIns, func(file string) bool {
		isYAML := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(file)))
		return !isYAML || file == s.pairFile || file == providerFileBeside(s.pairFile) || h.isDir(file)
	})
	flags := s.settings
	s.settings = nil
	for i, file := range append([]string{s.configFile}, dropIns...) {
		from := earlierFile
		if i > 0 && path.Base(file) > providerName {
			from = laterFile
		}
		if err := h.mergeConfig(d, s, file, from); err != nil {
			return err
		}
	}
	s.settings = append(s.settings, flags...)

	// Releases of k3s and RKE2 differ on whether the flag or the variable sets the data directory,
	// so etcd is looked for in both.
	flag := s.flag("data-dir", "d")
	for _, dir := range []word{{cmp.Or(flag.text, "/var/lib/rancher/"+string(d)), flag.source}, s.variable(d, "data-dir")} {
		if dir.text == "" {
			continue
		}
		dir.text = strings.NewReplacer("${HOME}", "/root", "$HOME", "/root", "~", "/root").Replace(dir.text)
		located, err := s.locate(dir)
		if err != nil {
			return err
		}
		s.etcdFiles = append(s.etcdFiles, path.Join(located, "server/db/etcd/config"))
	}
	return nil
}

// mergeConfig adds a file's keys to s, with one setting for each item of a list. A key that ends in
// + adds to what earlier files said, and any other replaces it.
// https://docs.k3s.io/installation/configuration#value-merge-behavior
func (h Host) mergeConfig(d Distribution, s *startup, file string, from origin) error {
	text, err := h.read(file)
	if err != nil {
		return err
	}
	var entries yaml.MapSlice
	if err := yaml.Unmarshal([]byte(text), &entries); err != nil {
		return fmt.Errorf("%s is not a %s configuration: %w", file, d, err)
	}
	for _, entry := range entries {
		name, adds := strings.CutSuffix(fmt.Sprint(entry.Key), "+")
		if !adds {
			s.settings = slices.DeleteFunc(s.settings, func(earlier setting) bool { return earlier.name == name })
			s.replaced = append(s.replaced, setting{name: name, source: file, origin: from})
		}
		items, isList := entry.Value.([]any)
		if !isList && entry.Value != nil {
			items = []any{entry.Value}
		}
		for _, item := range items {
			s.settings = append(s.settings, setting{name, strings.TrimSpace(fmt.Sprint(item)), file, from})
		}
	}
	return nil
}
