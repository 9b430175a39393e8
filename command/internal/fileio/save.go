package fileio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/usher/usher/command/internal/exit"
)

var ErrNotStdout = exit.Usagef("this command saves to a file, and not to standard output: give a file's name in place of -")

// SaveWhole makes a file that only its owner can read, and puts it at path only once write has succeeded.
func SaveWhole(path string, write func(io.Writer) error) (size int64, err error) {
	if path == "-" {
		return 0, ErrNotStdout
	}
	if existing, err := os.Stat(path); err == nil && !existing.Mode().IsRegular() {
		return 0, notSaved(path, errors.New("it exists, and is not a regular file"))
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return 0, notSaved(path, err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := write(partial); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == partial.Name() {
			return 0, notSaved(path, err)
		}
		return 0, fmt.Errorf("%s was not saved: %w", path, err)
	}
	size, err = partial.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, partial.Sync()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	return size, notSaved(path, err)
}

func notSaved(path string, err error) error {
	if err == nil {
		return nil
	}
	// The name of the partial file would only confuse.
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return exit.Advise(fmt.Errorf("%s was not saved: %w", path, err), "Name a file in a folder that you can write to, on a disk with room.")
}
