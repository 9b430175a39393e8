// Package durable writes files so that a power failure cannot undo the writing.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Disk adds lasting writes to a file system.
type Disk struct{ Files }

// System is the machine's own disk.
var System = Disk{system{}}

// Replace is System.Replace.
func Replace(path string, data []byte) error { return System.Replace(path, data) }

// Replace leaves a file with its old content or the new, whenever the power fails.
func (d Disk) Replace(path string, data []byte) error {
	file, err := d.Open(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := d.Rename(file.Name(), path); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}

// MkdirAll returns once a folder exists, and any that it made on the way are on disk.
func (d Disk) MkdirAll(path string) error {
	parent := filepath.Dir(filepath.Clean(path))
	err := d.Mkdir(path)
	if errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = d.MkdirAll(parent); err == nil {
			err = d.Mkdir(path)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		_, err = d.ReadDir(path) // It may be a file.
		return err
	} else if err != nil {
		return err
	}
	return d.SyncDir(parent)
}

// SyncDir returns once the names in a folder are on disk.
func (d Disk) SyncDir(path string) error {
	dir, err := d.Open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
