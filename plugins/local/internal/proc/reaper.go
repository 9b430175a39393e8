// Package proc starts tasks' processes, measures them, and ends them with all they leave behind.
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
	// tasks has, by mark, those that Wait has not returned for.
	tasks map[uint64]*Process
}

// NewReaper makes this process the one that inherits its tasks' orphans.
func NewReaper() (*Reaper, error) {
	if err := inheritOrphans(); err != nil {
		return nil, err
	}
	r := &Reaper{children: map[int]*Process{}, tasks: map[uint64]*Process{}}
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
		pid, owner := r.nextExited()
		if pid == 0 {
			return
		}
		var status syscall.WaitStatus
		var used syscall.Rusage
		pid, err := syscall.Wait4(pid, &status, syscall.WNOHANG, &used)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if pid <= 0 {
			return
		}
		if child := r.children[pid]; child != nil {
			delete(r.children, pid)
			owner, child.status = child, status
			close(child.exited)
		}
		if owner != nil {
			owner.usage.addExit(&used)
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
	id, err := forkExec(spec, attributes)
	if err != nil {
		return nil, err
	}
	child := &Process{ID: id, reaper: r, mark: spec.Mark, user: spec.User, exited: make(chan struct{}), doomed: make(chan struct{})}
	r.children[id.Pid] = child
	r.tasks[spec.Mark] = child
	return child, nil
}

// Close kills any orphan that could not be traced to its task.
func (r *Reaper) Close() {
	if r.mayHaveLeftovers(nil) {
		self := os.Getpid()
		killFamilies(func(_ map[int]process, candidate process) bool { return candidate.parent == self })
	}
}
