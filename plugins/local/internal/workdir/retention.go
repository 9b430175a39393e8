package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ExpireClaims removes the tombstones from before a time, but for those whose
// file name is needed.
func (d Dir) ExpireClaims(ctx context.Context, before time.Time, needed func(name string) bool) {
	Expire(ctx, d.join(ended), before, needed)
}

// Expire does the same for any folder of allocations. It streams through it, as
// there may be millions. What it cannot remove stays for the next pass.
func Expire(ctx context.Context, path string, before time.Time, needed func(name string) bool) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	defer folder.Close()
	for ctx.Err() == nil {
		names, err := folder.Readdirnames(1024)
		if err != nil {
			return
		}
		for _, name := range names {
			entry := filepath.Join(path, name)
			if info, err := os.Lstat(entry); err == nil && info.ModTime().Before(before) && !needed(name) && ctx.Err() == nil {
				removeTree(entry)
			}
		}
	}
}

// removeTree also removes folders that a task made read-only, as Go does with
// its module cache.
func removeTree(path string) {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path)
}
