package durable

import (
	"io"
	"io/fs"
	"os"
)

// Files is a file system. Tests put in one whose power can fail.
type Files interface {
	// Open takes the flags of os.OpenFile. What it creates is private, as is what Mkdir does.
	Open(path string, flags int) (File, error)
	Mkdir(path string) error
	ReadFile(path string) ([]byte, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Rename(from, to string) error
	Remove(path string) error
}

// File is an open file or folder.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Name() string
	Truncate(size int64) error
	Sync() error
}

type system struct{}

func (system) Open(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (system) Mkdir(path string) error                    { return os.Mkdir(path, 0o700) }
func (system) ReadFile(path string) ([]byte, error)       { return os.ReadFile(path) }
func (system) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (system) Rename(from, to string) error               { return os.Rename(from, to) }
func (system) Remove(path string) error                   { return os.Remove(path) }
