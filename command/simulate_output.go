package command

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/terminal"
)

// checkOutputs finds, before a long run, the files that it could not write or must not. An empty name is no file.
func checkOutputs(inputs []string, outputs ...string) error {
	for i, output := range outputs {
		if output == "" {
			continue
		}
		existing, err := os.Stat(output)
		isSame := func(other string) bool {
			info, _ := os.Stat(other)
			return filepath.Clean(other) == filepath.Clean(output) || os.SameFile(existing, info)
		}
		if slices.ContainsFunc(inputs, isSame) || slices.ContainsFunc(outputs[:i], isSame) {
			return usagef("writing %s would overwrite a file that this command also uses: choose another name", output)
		}
		isNew := errors.Is(err, fs.ErrNotExist)
		if !isNew && err == nil && !existing.IsDir() && !existing.Mode().IsRegular() {
			continue // Opening a pipe would wake its reader.
		}
		file, err := os.OpenFile(output, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		if file.Close(); isNew {
			os.Remove(output)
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

// progress shows how far a long run has come: in place on a terminal, and elsewhere as a line now and then.
type progress struct {
	done             atomic.Int64
	stopped, cleared chan struct{}
}

func startProgress(w io.Writer, doing string, total int) *progress {
	p := &progress{stopped: make(chan struct{}), cleared: make(chan struct{})}
	began, interval := time.Now(), 15*time.Second
	if terminal.Is(w) {
		interval = time.Second
	}
	go func() {
		defer close(p.cleared)
		for shown := 0; ; shown = 1 {
			select {
			case <-p.stopped:
				terminal.Erase(w, shown)
				return
			case <-time.After(interval):
			}
			part, left := float64(p.done.Load())/float64(total), ""
			if part > 0 && part < 1 {
				left = ", about " + terminal.Duration(time.Duration(float64(time.Since(began))*(1/part-1)).Round(time.Second)) + " left"
			}
			terminal.Erase(w, shown)
			fmt.Fprintf(w, "%s: %.0f%%%s\n", doing, 100*part, left)
		}
	}()
	return p
}

func (p *progress) step() { p.done.Add(1) }

func (p *progress) stop() {
	close(p.stopped)
	<-p.cleared
}
