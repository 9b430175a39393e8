package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/usher/usher/internal/lib/durable"
)

// makeDataDir leaves one that exists as it is: its owner may rely on its being closed.
func makeDataDir(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || os.Geteuid() != 0 {
		return nil
	}
	if err := durable.System.MkdirAll(path); err != nil {
		return fmt.Errorf("data_dir %s cannot be used: %w", path, err)
	}
	return LetTasksThrough(path)
}

// LetTasksThrough lets the accounts that root runs tasks as reach their folders
// below a new data_dir. They cannot list it, and all else in it is closed to them.
func LetTasksThrough(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chmod(dir, 0o711)
}
