//go:build e2e && linux

package kubelet

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// process is a container that has started.
type process struct {
	started metav1.Time
	signal  func(syscall.Signal)
	// exit is set before exited is closed.
	exit   *corev1.ContainerStateTerminated
	exited chan struct{}

	mu sync.Mutex
	// output goes by the names of the streams: Stdout, Stderr and All.
	output map[string][]byte
}

func newProcess() *process {
	return &process{started: metav1.Now(), exited: make(chan struct{}), output: map[string][]byte{}}
}

func (p *process) finish(code int, tell func()) {
	p.exit = &corev1.ContainerStateTerminated{Reason: "Completed", ExitCode: int32(code), StartedAt: p.started, FinishedAt: metav1.Now()}
	if code != 0 {
		p.exit.Reason = "Error"
	}
	close(p.exited)
	tell()
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func simulate(seconds float64, onExit func()) *process {
	p := newProcess()
	if p.signal = func(syscall.Signal) {}; seconds == 0 {
		p.finish(0, onExit)
		return p
	}
	timer := time.AfterFunc(time.Duration(seconds*float64(time.Second)), func() { p.finish(0, onExit) })
	p.signal = func(signal syscall.Signal) {
		if timer.Stop() {
			p.finish(128+int(signal), onExit)
		}
	}
	return p
}

type streamWriter struct {
	*process
	stream string
}

func (w streamWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stream := range []string{w.stream, corev1.LogStreamAll} {
		w.output[stream] = append(w.output[stream], data...)
	}
	return len(data), nil
}

// spawn runs this binary as the first process of new namespaces, where Enter makes it the command.
func (s sandbox) spawn(root string, onExit func()) (*process, error) {
	s.Root, s.Temp = root, os.TempDir()
	spec, err := json.Marshal(s)
	if err := errors.Join(err, os.MkdirAll(root, 0o755)); err != nil {
		return nil, err
	}
	faults, report, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer faults.Close()
	p := newProcess()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{sandboxName}, Env: []string{}, ExtraFiles: []*os.File{report},
		Stdin: bytes.NewReader(spec), Stdout: streamWriter{p, corev1.LogStreamStdout}, Stderr: streamWriter{p, corev1.LogStreamStderr},
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS},
	}
	err = cmd.Start()
	if report.Close(); err != nil {
		return nil, err
	}
	if fault, _ := io.ReadAll(faults); len(fault) > 0 {
		_ = cmd.Wait() // It has said what went wrong.
		return nil, errors.New(string(fault))
	}
	p.signal = func(signal syscall.Signal) { _ = cmd.Process.Signal(signal) } // It may have exited.
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			p.finish(128+int(status.Signal()), onExit)
		} else {
			p.finish(status.ExitStatus(), onExit)
		}
	}()
	return p, nil
}
