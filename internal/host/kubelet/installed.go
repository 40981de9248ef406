package kubelet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dualstack-agent/node-agent/pkg/nodeip"
)

// header starts each file that install writes. A file without it is never touched.
const header = "# Written by node-agent install, and removed by node-agent uninstall.\n"

// madePrefix starts a line of a drop-in that names a directory which install
// made, so that uninstall removes no other.
const madePrefix = "# It made the directory "

var madeLine = regexp.MustCompile(`(?m)^` + madePrefix + `(/.*)`)

// installed is what install has left on a Host, in this release or an earlier one.
type installed struct {
	dropIns       []dropIn
	providerFiles []string
	// files has the contents of both, by path.
	files map[string]string
	// foreign are the paths of ours at which somebody else has a file.
	foreign []string
}

// installed returns what was installed for those distributions.
func (h Host) installed(distributions ...Distribution) (installed, error) {
	have := installed{files: map[string]string{}}
	dirs, err := h.list(dropInRoot, ".service.d")
	if err != nil {
		return have, err
	}
	var providerFiles []string
	for _, dir := range dirs {
		unit := strings.TrimSuffix(dir, ".d")
		if distributionOf(unit, "") == "" {
			continue
		}
		text, exists, err := h.read(dropInPath(unit))
		if err != nil {
			return have, err
		}
		if exists && slices.Contains(distributions, distributionOf(unit, text)) && have.add(dropInPath(unit), text) {
			ours := parseDropIn(unit, text)
			have.dropIns = append(have.dropIns, ours)
			if ours.request.Distribution.isRancher() {
				providerFiles = append(providerFiles, providerFileBeside(ours.pairFile))
			}
		}
	}
	// One may be left where somebody has removed the drop-ins.
	for _, d := range distributions {
		if d.isRancher() {
			providerFiles = append(providerFiles, providerFileBeside(pairFileOf(d.defaultConfigFile())))
		}
	}
	for _, file := range sortedSet(providerFiles) {
		text, exists, err := h.read(file)
		if err != nil {
			return have, err
		}
		if exists && have.add(file, text) {
			have.providerFiles = append(have.providerFiles, file)
		}
	}
	return have, nil
}

// add notes a file at a path of ours, and reports whether install wrote it.
func (in *installed) add(file, text string) bool {
	if !strings.Contains(text, strings.TrimSpace(header)) {
		in.foreign = append(in.foreign, file)
		return false
	}
	in.files[file] = text
	return true
}

func (in installed) dropInFiles() []string {
	var files []string
	for _, ours := range in.dropIns {
		files = append(files, dropInPath(ours.unit))
	}
	return files
}

// pairFiles returns the files that resolve writes, which need not exist.
func (in installed) pairFiles() []string {
	var files []string
	for _, ours := range in.dropIns {
		files = append(files, ours.pairFile)
	}
	for _, file := range in.providerFiles {
		files = append(files, strings.TrimSuffix(file, providerName)+pairName)
	}
	return sortedSet(files)
}

// madeDirectories returns those that install made, parents first.
func (in installed) madeDirectories() []string {
	possible := directoriesAbove(slices.Concat(in.pairFiles(), in.dropInFiles()))
	var dirs []string
	for _, text := range in.files {
		for _, match := range madeLine.FindAllStringSubmatch(text, -1) {
			if dir := strings.TrimSpace(match[1]); slices.Contains(possible, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return sortedSet(dirs)
}

// feedsNodeadm reports whether the pair goes to [nodeadmPairFile].
func (in installed) feedsNodeadm() bool { return slices.Contains(in.pairFiles(), nodeadmPairFile) }

// namesRKE2sProvider reports whether a provider file is the first release's for RKE2.
func (in installed) namesRKE2sProvider() bool {
	return slices.ContainsFunc(in.providerFiles, func(file string) bool { return strings.Contains(in.files[file], "\ncloud-provider-name:") })
}

// lastPair returns what resolve last wrote, and where. With no pair yet, that is where it will write.
func (h Host) lastPair(have installed) (pair nodeip.Pair, file string, err error) {
	for _, ours := range have.dropIns {
		file = ours.pairFile
		located, err := h.locate(file)
		if err != nil {
			return nil, file, err
		}
		if pair, err = ours.format.ReadFile(located); pair != nil || err != nil {
			return pair, file, err
		}
	}
	return nil, file, nil
}
