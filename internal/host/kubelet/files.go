package kubelet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is a hundred times the largest unit or configuration file seen in use.
const maxFileSize = 1 << 20

// readText returns the text of a file, and whether there is one.
func readText(path string) (text string, exists bool, err error) {
	return readWith(path, unicode.BOMOverride(transform.Nop))
}

func readWith(path string, decoder transform.Transformer) (text string, exists bool, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	if err != nil {
		return "", false, err
	}
	if !info.Mode().IsRegular() {
		return "", true, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() > maxFileSize {
		return "", true, fmt.Errorf("%s has %d bytes, and may have %d", path, info.Size(), maxFileSize)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", true, err
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(file, decoder))
	return string(data), true, err
}

// WriteFile gives the file at path that content, unless it has it already.
// Readers see the old file or the new one, also after a power cut.
func WriteFile(path string, content []byte) (changed bool, err error) {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return false, nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return false, fmt.Errorf("write %s: %w", path, err)
	}
	if err := renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(dir)); err != nil {
		return false, fmt.Errorf("write %s: %w", path, err)
	}
	return true, nil
}
