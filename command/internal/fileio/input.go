// Package fileio reads and saves the files that a command line names.
package fileio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/exit"
)

// maxInput is above what any server takes. It keeps a wrong file from filling memory.
const maxInput = 16 << 20

// Open opens a file, or standard input if path is "-".
func Open(cmd *cobra.Command, path string) (input io.Reader, done func(), err error) {
	if path == "-" {
		return cmd.InOrStdin(), func() {}, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, nil, exit.Advise(fmt.Errorf("%s is a folder", path), "Name a file in it.")
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = exit.Advise(err, "Check the path, or give - to read standard input.")
	}
	return file, func() { file.Close() }, err
}

// Read returns all of what Open opens.
func Read(cmd *cobra.Command, path string) ([]byte, error) {
	input, done, err := Open(cmd, path)
	if err != nil {
		return nil, err
	}
	defer done()
	data, err := io.ReadAll(io.LimitReader(input, maxInput+1))
	if err == nil && len(data) > maxInput {
		err = fmt.Errorf("%s is larger than %d MiB", Name(path), maxInput>>20)
	}
	return data, exit.Advise(err, "Check that it is the file you meant.")
}

// Name is what messages call the input at path.
func Name(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}
