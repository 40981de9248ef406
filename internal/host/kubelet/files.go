package kubelet

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is a hundred times the largest unit or configuration file seen in use.
const maxFileSize = 1 << 20

// readFile returns the bytes of a file. One that does not exist reads as empty.
func readFile(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return "", fmt.Errorf("%s has %d bytes, and may have %d", path, info.Size(), maxFileSize)
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

// decode removes a byte order mark, and converts the UTF-16 that some editors write.
func decode(raw string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), raw) // invalid bytes are replaced
	return text
}

// WriteFile gives the file at path that content, unless it has it already.
// Readers see the old file or the new one, also after a power cut.
func WriteFile(path string, content []byte) (changed bool, err error) {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return false, nil
	}
	dir := filepath.Dir(path)
	if err = os.MkdirAll(dir, 0o755); err == nil {
		err = renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(dir))
	}
	if err != nil {
		return false, fmt.Errorf("write %s: %w", path, err)
	}
	return true, nil
}
