package kubelet

import (
	"path"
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
	dropIns []dropIn
	// providerFiles turn on the external cloud provider in k3s or RKE2.
	providerFiles []string
	// files has the contents of the drop-ins and the provider files, by path.
	files map[string]string
	// foreign are the files that are at a path which install uses, but lack the header.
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
		unit := strings.TrimSuffix(path.Base(dir), ".d")
		if distributionOf(unit, "") == "" {
			continue
		}
		text, err := h.read(dropInPath(unit))
		if err != nil {
			return have, err
		}
		if d := distributionOf(unit, text); slices.Contains(distributions, d) && have.add(h, dropInPath(unit), text) {
			ours := parseDropIn(unit, text)
			have.dropIns = append(have.dropIns, ours)
			if d.isRancher() {
				providerFiles = append(providerFiles, providerFileBeside(ours.pairFile))
			}
		}
	}
	// A provider file may be left in the default place after somebody has removed the drop-ins.
	for _, d := range distributions {
		if d.isRancher() {
			providerFiles = append(providerFiles, providerFileBeside(pairFileOf(d.defaultConfigFile())))
		}
	}
	for _, file := range sortedSet(providerFiles) {
		text, err := h.read(file)
		if err != nil {
			return have, err
		}
		if have.add(h, file, text) {
			have.providerFiles = append(have.providerFiles, file)
		}
	}
	return have, nil
}

// add records what is at a path that install uses, and reports whether install wrote it.
func (in *installed) add(h Host, file, text string) bool {
	ours := strings.Contains(text, strings.TrimSpace(header))
	if ours {
		in.files[file] = text
	} else if h.has(file) {
		in.foreign = append(in.foreign, file)
	}
	return ours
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

// usesNodeadmPairFile reports whether the first release's install for nodeadm is still in place.
func (in installed) usesNodeadmPairFile() bool {
	return slices.Contains(in.pairFiles(), nodeadmPairFile)
}

// setsCloudProviderName reports whether a provider file is one that the first release wrote for
// RKE2.
func (in installed) setsCloudProviderName() bool {
	return slices.ContainsFunc(in.providerFiles, func(file string) bool { return strings.Contains(in.files[file], "\ncloud-provider-name:") })
}

// lastPair returns what resolve last wrote, and where. With no pair yet, that is where it will write.
func (h Host) lastPair(have installed) (pair nodeip.Pair, file string, err error) {
	for _, ours := range have.dropIns {
		file = ours.pairFile
		text, err := h.read(file)
		if pair = ours.format.parse(text); pair != nil || err != nil {
			return pair, file, err
		}
	}
	return nil, file, nil
}
