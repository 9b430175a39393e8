package simulate

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
)

// checkOutputs finds, before a long run, the files that it could not write or must not. An empty name is no file.
func checkOutputs(inputs []string, outputs ...string) error {
	for i, output := range outputs {
		if output == "" {
			continue
		} else if output == "-" {
			return fileio.ErrNotStdout
		}
		existing, err := os.Stat(output)
		isSame := func(other string) bool {
			info, _ := os.Stat(other)
			return filepath.Clean(other) == filepath.Clean(output) || os.SameFile(existing, info)
		}
		if slices.ContainsFunc(inputs, isSame) || slices.ContainsFunc(outputs[:i], isSame) {
			return exit.Usagef("writing %s would overwrite a file that this command also uses: choose another name", output)
		}
		isNew := errors.Is(err, fs.ErrNotExist)
		if !isNew && err == nil && !existing.IsDir() && !existing.Mode().IsRegular() {
			continue // Opening a pipe would wake its reader.
		}
		file, err := os.OpenFile(output, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		file.Close()
		// The name may be a link to where the file is to be.
		if made, err := filepath.EvalSymlinks(output); isNew && err == nil {
			os.Remove(made)
		}
	}
	return nil
}

// writeOutput fills the named file, if there is a name.
func writeOutput(name string, write func(io.Writer) error) error {
	if name == "" {
		return nil
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Close()
}
