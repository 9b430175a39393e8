package supervisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
)

// A task whose streams are files starts as this executable, which opens them and then becomes the
// command. So they are opened with the task's rights alone, and an open that blocks holds up no other task.
const (
	redirectorName = "usher-redirect"
	// envDisguise hides the task's variables from the Go runtime, which takes some as its own settings.
	envDisguise = "TASK_"
)

// redirect makes spec start through the redirector. What it says of a failure can be read from faults once
// it has exited. The caller closes both that and the new spec.Stdio[0].
func redirect(spec *proc.Spec, streams *allocator.Streams) (faults *os.File, err error) {
	executable, err := proc.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(streams)
	if err != nil {
		return nil, err
	}
	env := make([]string, len(spec.Env))
	for i, entry := range spec.Env {
		env[i] = envDisguise + entry
	}
	spec.Path, spec.Argv, spec.Env = executable, append([]string{redirectorName, string(encoded), spec.Path}, spec.Argv...), env
	faults, spec.Stdio[0], err = os.Pipe()
	return faults, err
}

// readFault takes nil for a task that was not redirected.
func readFault(faults *os.File) string {
	if faults == nil {
		return ""
	}
	defer faults.Close()
	text, _ := io.ReadAll(io.LimitReader(faults, 4096))
	return string(text)
}

// runRedirector does not return. It must run on the main thread, which has the signal for its parent's death.
func runRedirector(encoded, path string, argv []string) {
	faults, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	var streams allocator.Streams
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

func openStreams(streams *allocator.Streams) error {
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
