package testbinary

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Process is a command that runs in the background until its test ends.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// TempDir returns a directory for one test. When the test ends, the processes
// that work in it are killed. Its path is short, as a socket's must be.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "usher-test-")
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, KillUnder(dir))
		require.NoError(t, os.RemoveAll(dir))
	})
	return dir
}

// Command returns a command that runs usher in dir, a TempDir, and keeps its
// temporary files there.
func Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(Path(), args...)
	cmd.Dir, cmd.Env = dir, append(Environ(), "TMPDIR="+dir)
	return cmd
}

// Start starts any command. If the test fails, the end of its output is logged.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())

	p := &Process{t: t, cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		output := p.Output()
		if strings.Contains(output, "WARNING: DATA RACE") {
			t.Errorf("%s found a data race", cmd)
		}
		if t.Failed() {
			t.Logf("output of %s:\n%s", cmd, output[max(0, len(output)-32<<10):])
		}
	})
	return p
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns what the process has printed so far, on both streams.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.log)
	require.NoError(p.t, err)
	return string(output)
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// WaitFor waits until the process has printed text.
func (p *Process) WaitFor(text string) {
	p.t.Helper()
	p.waitUntil("the output "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// waitUntil is Wait, but gives up once the process has exited.
func (p *Process) waitUntil(what string, done func() bool) {
	p.t.Helper()
	Wait(p.t, what, func() bool {
		running, ok := p.Running(), done()
		require.True(p.t, ok || running, "%s exited while the test waited for %s", p.cmd, what)
		return ok
	})
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Wait waits for the process to exit and returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	Wait(p.t, p.cmd.String()+" to exit", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill sends SIGKILL to the process alone, and waits for it to exit.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have exited.
	<-p.exited
}
