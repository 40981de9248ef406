package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Host is a system's tree of files: the running one, or an image. Its methods
// take paths as that system sees them.
type Host struct {
	root string
}

// NewHost returns the Host whose root is that directory.
func NewHost(root string) (Host, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return Host{}, fmt.Errorf("%q is not a directory", root)
	}
	root, err := filepath.Abs(root)
	return Host{root}, err
}

// locate follows symbolic links as the Host would, so that none leads out of an image.
func (h Host) locate(path string) (string, error) {
	return securejoin.SecureJoin(h.root, path)
}

// read returns the text of a file. One that does not exist reads as empty.
func (h Host) read(path string) (string, error) {
	raw, err := h.readRaw(path)
	return decode(raw), err
}

func (h Host) readRaw(path string) (string, error) {
	located, err := h.locate(path)
	// A link to /dev/null is how systemd masks a file.
	if err != nil || located == filepath.Join(h.root, os.DevNull) {
		return "", err
	}
	return readFile(located)
}

func (h Host) stat(path string) (fs.FileInfo, error) {
	located, err := h.locate(path)
	if err != nil {
		return nil, err
	}
	return os.Stat(located)
}

func (h Host) has(path string) bool {
	_, err := h.stat(path)
	return err == nil
}

func (h Host) isDir(path string) bool {
	info, err := h.stat(path)
	return err == nil && info.IsDir()
}

// list returns, sorted, the paths in dir that end in suffix. A missing directory has none.
func (h Host) list(dir, suffix string) ([]string, error) {
	located, err := h.locate(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(located)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// checkPersistent refuses a file in a directory that a boot or systemd-tmpfiles empties.
func (h Host) checkPersistent(file string) error {
	located, err := h.locate(file)
	if err != nil {
		return err
	}
	for _, dir := range []string{"/tmp/", "/var/tmp/", "/run/", "/var/run/", "/dev/shm/"} {
		if strings.HasPrefix(filepath.Clean(file), dir) || strings.HasPrefix(located, filepath.Join(h.root, dir)+"/") {
			return fmt.Errorf("what is under %s does not outlast a boot or a clean-up", dir)
		}
	}
	return nil
}

// Apply makes one change.
func (h Host) Apply(c Change) error {
	// The last element is not followed: a link in our place is replaced, not written through.
	dir, err := h.locate(filepath.Dir(c.Path))
	if err != nil {
		return err
	}
	path := filepath.Join(dir, filepath.Base(c.Path))
	switch c.Action {
	case MakeDirectory:
		return os.MkdirAll(path, 0o755)
	case Write:
		_, err := WriteFile(path, []byte(c.Content))
		return err
	default:
		return os.Remove(path)
	}
}

// Running reports whether h is the system that this program runs on, under systemd.
func (h Host) Running() bool { return h.root == "/" && h.has("/run/systemd/system") }

// Reload makes systemd read its units again, which restarts nothing.
func (Host) Reload(ctx context.Context) error { return systemctl(ctx, "daemon-reload") }

// Restart restarts those of a [Plan]'s units that are active, and with them the kubelet.
func (Host) Restart(ctx context.Context, units []string) error {
	for _, unit := range units {
		// The first release gave the pair to nodeadm, which writes the kubelet's arguments
		// and exits. It must write them again without the pair, before the kubelet restarts.
		sequence := []string{unit}
		if unit == nodeadmUnit {
			sequence = append(sequence, kubeletUnit)
		}
		if systemctl(ctx, "is-active", sequence[len(sequence)-1]) != nil {
			continue
		}
		for _, unit := range sequence {
			if err := systemctl(ctx, "restart", unit); err != nil {
				return err
			}
		}
	}
	return nil
}

func systemctl(ctx context.Context, args ...string) error {
	if out, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s: %w: %s", strings.Join(args, " "), err, strings.TrimSpace(string(out)))
	}
	return nil
}
