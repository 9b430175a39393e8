// Package redirector is how a task starts if its streams are files: as this executable, which opens them and then becomes
// the command. So they are opened with the task's rights alone, and an open that blocks holds up no other task.
//
// It imports little, so that its init runs before those of most other packages, which take many times as long as a short task.
package redirector

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	processName = "usher-redirect"
	// envDisguise hides the task's variables from the Go runtime, which takes some as its own settings.
	envDisguise = "TASK_"
)

// Streams names the files. Output that has none stays as the process got it.
type Streams struct {
	Stdin      string `json:"stdin"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	KeepStdout bool   `json:"keep_stdout"`
	KeepStderr bool   `json:"keep_stderr"`
}

// Wrap returns the arguments and environment with which this executable becomes a command.
// If it fails to, it writes the reason to what it was given as its standard input.
func Wrap(streams Streams, path string, argv, env []string) (wrappedArgv, wrappedEnv []string) {
	encoded, _ := json.Marshal(streams) // It holds only text and flags.
	for _, entry := range env {
		wrappedEnv = append(wrappedEnv, envDisguise+entry)
	}
	return append([]string{processName, string(encoded), path}, argv...), wrappedEnv
}

func init() {
	if len(os.Args) > 3 && os.Args[0] == processName {
		run(os.Args[1], os.Args[2], os.Args[3:])
	}
}

// run does not return. It must run on the main thread, which has the signal for its parent's death.
func run(encoded, path string, argv []string) {
	faults, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	var streams Streams
	if err = cmp.Or(err, json.Unmarshal([]byte(encoded), &streams)); err == nil {
		err = openStreams(&streams)
	}
	code := 126
	if err == nil {
		env := os.Environ()
		for i, entry := range env {
			env[i] = strings.TrimPrefix(entry, envDisguise)
		}
		if err = fmt.Errorf("%q: %w", path, syscall.Exec(path, argv, env)); errors.Is(err, syscall.ENOENT) {
			code = 127
		}
	}
	_, _ = unix.Write(faults, fmt.Appendf(nil, "%.1000s", err))
	os.Exit(code)
}

func openStreams(streams *Streams) error {
	if err := openAs(0, cmp.Or(streams.Stdin, os.DevNull), os.O_RDONLY); err != nil {
		return fmt.Errorf("its input: %w", err)
	}
	for i, output := range []struct {
		path string
		keep bool
	}{{streams.Stdout, streams.KeepStdout}, {streams.Stderr, streams.KeepStderr}} {
		if output.path == "" {
			continue
		}
		// Appending keeps both streams whole when they share a file.
		flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
		if !output.keep {
			flags |= os.O_TRUNC
		}
		_, _ = unix.Write(1+i, fmt.Appendf(nil, "usher: this stream goes to %s\n", output.path)) // For whoever looks in the log.
		if err := cmp.Or(os.MkdirAll(filepath.Dir(output.path), 0o777), openAs(1+i, output.path, flags)); err != nil {
			return fmt.Errorf("its output: %w", err)
		}
	}
	return nil
}

// openAs goes round package os, which would leave a named pipe in non-blocking mode.
func openAs(fd int, path string, flags int) error {
	opened, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, 0o666)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	return unix.Dup2(opened, fd)
}
