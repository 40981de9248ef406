package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// ReadPaths reads files, the manifests that lie directly in folders, and stdin for "-".
func ReadPaths(paths []string, stdin io.Reader) ([]*v1.Service, error) {
	var services []*v1.Service
	for _, path := range paths {
		files, err := filesOf(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := readFile(file, stdin)
			if inFolder := file != path; err != nil && (!inFolder || !errors.Is(err, errEmpty)) {
				return nil, fmt.Errorf("read %q: %w", file, err)
			}
			services = append(services, found...)
		}
	}
	return services, nil
}

func filesOf(path string) (files []string, err error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // opening the file reports it
	}
	entries, err := os.ReadDir(path)
	for _, entry := range slices.DeleteFunc(entries, fs.DirEntry.IsDir) {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %q has no .yaml, .yml or .json file of its own: name each folder below it with -f", path)
	}
	return files, err
}

func readFile(path string, stdin io.Reader) ([]*v1.Service, error) {
	if path == "-" {
		return Read(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file)
}
