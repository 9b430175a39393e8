package pluginhost

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process is a plugin's process and its process group. It is a go-plugin
// runner: go-plugin's own cannot kill a frozen plugin or its children, and logs
// without bound.
type process struct {
	// cmd is nil for a plugin in this process.
	cmd    *exec.Cmd
	output *output
	// lifeline is the plugin's standard input. Its end tells the plugin to exit.
	lifeline io.Closer
	// handshake yields the first line of standard output, if it is a handshake.
	handshake *io.PipeReader
	// exited is closed once the process is reaped and cause is set.
	exited chan struct{}

	mu     sync.Mutex
	reaped bool
	cause  error
}

func (p *process) Start(context.Context) error {
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdoutEnd.Close()
	stderr, stderrEnd, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdout.Close())
	}
	defer stderrEnd.Close()
	p.cmd.Stdout, p.cmd.Stderr = stdoutEnd, stderrEnd
	p.cmd.SysProcAttr = childAttributes()

	started := make(chan error)
	go p.run(started, stdout, stderr)
	return <-started
}

func (p *process) run(started chan<- error, stdout, stderr *os.File) {
	// Linux sends the parent-death signal when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer stdout.Close()
	defer stderr.Close()

	var err error
	if p.lifeline, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		started <- explainStart(err)
		return
	}
	var handshake *io.PipeWriter
	p.handshake, handshake = io.Pipe()
	var reading sync.WaitGroup
	reading.Go(func() { p.readStdout(stdout, handshake) })
	reading.Go(func() { p.output.follow(stderr) })
	started <- nil

	// Until the process is reaped, no other can have its ID or its group's.
	awaitExit(p.cmd.Process.Pid)
	p.kill(nil)
	p.mu.Lock()
	p.reaped = true
	p.mu.Unlock()
	_ = p.cmd.Wait()

	// A descendant that left the group may keep the pipes open for ever.
	deadline := time.Now().Add(250 * time.Millisecond)
	_, _ = stdout.SetReadDeadline(deadline), stderr.SetReadDeadline(deadline)
	reading.Wait()
	p.kill(fmt.Errorf("the plugin ended (%s)%s", p.cmd.ProcessState, p.output.lastWords()))
	close(p.exited)
}

func explainStart(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w: build it for %s/%s, or begin a script with a #! line", err, runtime.GOOS, runtime.GOARCH)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%w: check the interpreter in its #! line, and that the line does not end in CRLF", err)
	}
	return err
}

var handshakeLine = regexp.MustCompile(`^\d+\|\d+\|`)

func (p *process) readStdout(stdout io.Reader, handshake *io.PipeWriter) {
	lines := bufio.NewReader(stdout)
	first, _ := lines.ReadSlice('\n')
	if handshakeLine.Match(first) {
		_, _ = handshake.Write(first)
	} else if len(first) > 0 {
		p.kill(fmt.Errorf("the plugin printed %.80q before its handshake: until it serves, it may print only to standard error",
			bytes.TrimSpace(first)))
	}
	_ = handshake.Close()
	p.output.follow(lines)
}

// kill ends the process and its group. The first cause given is kept.
func (p *process) kill(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cause == nil {
		p.cause = cause
	}
	switch {
	case p.reaped:
	case p.cmd == nil:
		p.reaped = true
		close(p.exited)
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		_ = syscall.Kill(p.cmd.Process.Pid, syscall.SIGKILL) // It may have left its group.
	}
}

func (p *process) pid() int {
	if p.cmd == nil {
		return os.Getpid()
	}
	return p.cmd.Process.Pid
}

// The rest of go-plugin's runner.Runner.

func (p *process) Wait(context.Context) error { <-p.exited; return nil }

// Kill leaves the work to launch, which first gives a failing plugin time to say why.
func (p *process) Kill(context.Context) error      { return nil }
func (p *process) Diagnose(context.Context) string { return "" }
func (p *process) Stdout() io.ReadCloser           { return p.handshake }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (p *process) Name() string                    { return p.cmd.Path }

func (p *process) ID() string {
	if p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", fmt.Errorf("it listens on %.20q, but must use a Unix socket in $PLUGIN_UNIX_SOCKET_DIR", network)
	}
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
