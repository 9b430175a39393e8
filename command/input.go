package command

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// maxInput is above what any server takes. It keeps a wrong file from filling memory.
const maxInput = 16 << 20

// openInput opens a file, or standard input if path is "-".
func openInput(cmd *cobra.Command, path string) (input io.Reader, done func(), err error) {
	if path == "-" {
		return cmd.InOrStdin(), func() {}, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, nil, advise(fmt.Errorf("%s is a folder", path), "Name a file in it.")
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = advise(err, "Check the path, or give - to read standard input.")
	}
	return file, func() { file.Close() }, err
}

// readInput returns all of what openInput opens.
func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	input, done, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer done()
	data, err := io.ReadAll(io.LimitReader(input, maxInput+1))
	if err == nil && len(data) > maxInput {
		err = fmt.Errorf("%s is larger than %d MiB", inputName(path), maxInput>>20)
	}
	return data, advise(err, "Check that it is the file you meant.")
}

// inputName is what messages call the input at path.
func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}
