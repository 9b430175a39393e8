package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
)

// task is one task of a group. It starts at most once: usher does the retrying.
type task struct {
	taskPlan

	tried     bool
	process   *proc.Process // Nil unless it runs.
	signalled bool          // We ended it, so its exit code is no failure.
	killer    *time.Timer

	startedAt, finishedAt *timestamppb.Timestamp
	exitCode, signal      int32
	message               string
}

// exit is the end of a task, with its leftovers killed and its output saved.
type exit struct {
	task     *task
	status   syscall.WaitStatus
	at       time.Time
	logFault error
}

// start arranges for the task's exit to arrive on g.exits, unless it fails.
func (t *task) start(g *group, mark uint64) error {
	t.tried = true
	startedAt := timestamppb.Now()
	err := t.spawn(g, mark)
	if err == nil {
		t.startedAt = startedAt
		return nil
	}
	// The exit codes are a shell's.
	t.finishedAt, t.exitCode, t.message = startedAt, 126, "could not start: "+err.Error()
	if errors.Is(err, errNotFound) || errors.Is(err, syscall.ENOENT) {
		t.exitCode = 127
	}
	return err
}

func (t *task) spawn(g *group, mark uint64) error {
	path, err := t.findCommand(g)
	if err != nil {
		return err
	}
	stdio := [3]*os.File{g.supervisor.null}
	var outputs [2]*output
	for i := range outputs {
		log := g.supervisor.dir.Log(g.allocation.GetId(), t.name, i == 1)
		if outputs[i], stdio[1+i], err = capture(log.Writer(t.logFiles, t.logFileBytes), t.noLogs, g.as.User); err != nil {
			return err
		}
		defer stdio[1+i].Close()
	}
	process, err := g.supervisor.reaper.Start(proc.Spec{
		Path: path, Argv: append([]string{t.command.Path}, t.command.Args...), Env: t.env,
		Dir: t.command.WorkDir, Stdio: stdio, User: g.as.User, Mark: mark,
	})
	if err != nil {
		if closed := g.supervisor.reaper.CanEnter(g.as.User, t.command.WorkDir); closed != nil {
			return fmt.Errorf("work_dir %q: %w", t.command.WorkDir, closed)
		}
		return fmt.Errorf("%q: %w", path, err)
	}
	t.process = process
	exits := g.exits
	go func() {
		status := process.Wait()
		exits <- exit{task: t, status: status, at: time.Now(), logFault: errors.Join(outputs[0].finish(), outputs[1].finish())}
	}()
	return nil
}

var errNotFound = errors.New("command not found")

// findCommand looks in the task's own folders first, as Nomad does, and then
// along the task's PATH.
func (t *task) findCommand(g *group) (string, error) {
	name := t.command.Path
	if filepath.IsAbs(name) {
		return name, nil
	}
	folders := []string{filepath.Join(t.dir, "local"), t.dir, t.command.WorkDir}
	if !strings.Contains(name, "/") {
		folders = append(folders, filepath.SplitList(t.path)...)
	}
	var paths []string
	for _, folder := range folders {
		if filepath.IsAbs(folder) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	if path := g.supervisor.reaper.FirstFile(g.as.User, paths); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("%w: %q is neither in the task's folder nor on its PATH (%s)", errNotFound, name, t.path)
}

// stop sends the kill_signal, and SIGKILL after the kill_timeout.
func (t *task) stop() {
	if process := t.process; process != nil && !t.signalled {
		t.signalled = true
		process.Signal(t.killSignal)
		t.killer = time.AfterFunc(t.killTimeout, func() { process.Signal(syscall.SIGKILL) })
	}
}

func (t *task) finish(exit exit) {
	if t.killer != nil {
		t.killer.Stop()
	}
	t.process, t.finishedAt = nil, timestamppb.New(exit.at)
	if exit.status.Signaled() {
		t.signal = int32(exit.status.Signal())
		t.exitCode, t.message = 128+t.signal, "was ended by "+unix.SignalName(exit.status.Signal())
	} else {
		t.exitCode = int32(exit.status.ExitStatus())
		t.message = fmt.Sprintf("exited with code %d", t.exitCode)
	}
	if exit.logFault != nil {
		t.message += fmt.Sprintf("; some of its output could not be saved: %q", exit.logFault)
	}
}

func (t *task) status() *allocator.TaskStatus {
	return &allocator.TaskStatus{
		Name: t.name, StartedAt: t.startedAt, FinishedAt: t.finishedAt,
		ExitCode: t.exitCode, Signal: t.signal, Message: strings.ToValidUTF8(t.message, "\uFFFD"),
	}
}
