// Package proc starts tasks' processes and ends them with all they leave behind.
//
// A process that calls setsid and loses its parent has no tie left to its task,
// and cgroups need privileges. So on Linux each task gets a mark: a number in
// the soft RLIMIT_LOCKS, which the kernel no longer enforces but hands down
// through every fork and exec. Elsewhere only the task's session and its
// descendants are found.
package proc

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// Reaper starts processes and collects every child of this one, orphans of
// tasks included. A program has one, and starts children in no other way.
type Reaper struct {
	// mu holds off reaping, so that a pid in children is still that child's.
	mu       sync.Mutex
	children map[int]*Process
	marks    map[uint64]bool // Those of children.
}

// NewReaper makes this process the one that inherits its tasks' orphans.
func NewReaper() (*Reaper, error) {
	if err := inheritOrphans(); err != nil {
		return nil, err
	}
	r := &Reaper{children: map[int]*Process{}, marks: map[uint64]bool{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r, nil
}

func (r *Reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if pid <= 0 {
			return
		}
		if child := r.children[pid]; child != nil {
			delete(r.children, pid)
			delete(r.marks, child.mark)
			child.exited <- status
		}
	}
}

// Spec describes a process to start.
type Spec struct {
	Path      string
	Argv, Env []string
	Dir       string
	// Stdio is the process's standard input, output and error.
	Stdio [3]*os.File
	// User is nil to run as this process does.
	User *syscall.Credential
	// Mark tells this process and its descendants from all others.
	Mark uint64
}

// Process is a task's first process, which leads a session of its own.
type Process struct {
	ID ID

	reaper *Reaper
	mark   uint64
	exited chan syscall.WaitStatus
}

// Start starts a process.
func (r *Reaper) Start(spec Spec) (*Process, error) {
	attributes := &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   spec.Env,
		Files: []uintptr{spec.Stdio[0].Fd(), spec.Stdio[1].Fd(), spec.Stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Credential: spec.User},
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := forkExec(spec, attributes)
	if err != nil {
		return nil, err
	}
	child := &Process{ID: identify(pid), reaper: r, mark: spec.Mark, exited: make(chan syscall.WaitStatus, 1)}
	r.children[pid] = child
	r.marks[spec.Mark] = true
	return child, nil
}

// Signal signals the process's group, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) {
	p.reaper.mu.Lock()
	defer p.reaper.mu.Unlock()
	if p.reaper.children[p.ID.Pid] == p {
		_ = syscall.Kill(-p.ID.Pid, signal) // It fails only if they have all just exited.
	}
}

// Wait waits for the process to exit, and kills whatever it left behind.
func (p *Process) Wait() syscall.WaitStatus {
	status := <-p.exited
	if p.reaper.mayHaveLeftovers() {
		killFamilies(func(all map[int]process, candidate process) bool {
			// The session's number is free for reuse only once it has no members.
			_, reused := all[p.ID.Pid]
			return candidate.mark == p.mark || candidate.session == p.ID.Pid && !reused
		})
	}
	return status
}

// Close kills any orphan that could not be traced to its task.
func (r *Reaper) Close() {
	if r.mayHaveLeftovers() {
		self := os.Getpid()
		killFamilies(func(_ map[int]process, candidate process) bool { return candidate.parent == self })
	}
}
