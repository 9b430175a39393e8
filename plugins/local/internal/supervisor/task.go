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
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
)

// task is one task of a group. It starts at most once: usher does the retrying.
type task struct {
	taskPlan

	tried    bool
	process  *proc.Process // Nil unless it runs.
	stopping bool
	excused  bool // We ended its first process, so its exit code is no failure.

	startedAt, finishedAt *timestamppb.Timestamp
	exitCode, signal      int32
	message               string
	// loss is the part of the message that says what was cut short.
	loss       string
	peakMemory int64
	cpu        *durationpb.Duration
}

// exit is the end of a task, with its leftovers killed and its output saved.
type exit struct {
	task *task
	proc.Exit
	at       time.Time
	logFault error
	// verdict says why it was killed for its memory, if it was.
	verdict string
	// startFault says why its redirector did not become the command.
	startFault string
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
	stdio := [3]*os.File{g.supervisor.nullInput, g.supervisor.nullOutput, g.supervisor.nullOutput}
	var outputs [2]*output
	for i := 0; i < len(outputs) && t.logFiles > 0; i++ {
		log := g.supervisor.dir.Log(g.allocation.GetId(), t.name, i == 1)
		if outputs[i], stdio[1+i], err = capture(log.Writer(t.logFiles, t.logFileBytes), g.as.User); err != nil {
			return err
		}
		defer stdio[1+i].Close()
	}
	spec := proc.Spec{
		Path: path, Argv: append([]string{t.command.Path}, t.command.Args...), Env: t.env,
		Dir: t.command.WorkDir, Stdio: stdio, User: g.as.User, Mark: mark,
	}
	var faults *os.File
	if t.streams != nil {
		if faults, err = redirect(&spec, t.streams); err != nil {
			return err
		}
		defer spec.Stdio[0].Close()
	}
	process, err := g.supervisor.reaper.Start(spec)
	if err != nil {
		faults.Close()
		if closed := g.supervisor.reaper.CanEnter(g.as.User, t.command.WorkDir); closed != nil {
			return fmt.Errorf("work_dir %q: %w", t.command.WorkDir, closed)
		}
		return fmt.Errorf("%q: %w", path, err)
	}
	t.process = process
	exits, memory, killTimeout, hasDevices := g.exits, g.supervisor.memory, t.killTimeout, len(g.allocation.GetDevices()) > 0
	memory.add(process, t.memory)
	g.supervisor.workers.run(func() {
		ended := process.Wait(killTimeout)
		if hasDevices {
			ended.Dying.Wait() // The outcome frees the devices for the next task.
		}
		exits <- exit{
			task: t, Exit: ended, at: time.Now(), verdict: memory.remove(process), startFault: readFault(faults),
			logFault: errors.Join(outputs[0].finish(), outputs[1].finish()),
		}
	})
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

// stop sends the kill_signal, and SIGKILL at killBy or, if that is zero, after the kill_timeout.
func (t *task) stop(killBy time.Time) {
	if t.process != nil && !t.stopping {
		if !killBy.IsZero() {
			t.killTimeout = time.Until(killBy).Round(time.Millisecond)
		}
		t.stopping, t.excused = true, t.process.Stop(t.killSignal, t.killTimeout)
	}
}

func (t *task) finish(exit exit) {
	t.process, t.finishedAt = nil, timestamppb.New(exit.at)
	t.peakMemory, t.cpu = exit.PeakMemory, durationpb.New(exit.CPU)
	if exit.Status.Signaled() {
		t.signal = int32(exit.Status.Signal())
		t.exitCode, t.message = 128+t.signal, "was ended by "+unix.SignalName(exit.Status.Signal())
	} else {
		t.exitCode = int32(exit.Status.ExitStatus())
		t.message = fmt.Sprintf("exited with code %d", t.exitCode)
	}
	killed := t.signal == int32(syscall.SIGKILL)
	switch {
	case exit.startFault != "":
		t.message = "could not start: " + exit.startFault
	case exit.verdict != "" && (killed || exit.Killed > 0):
		t.signal, t.exitCode, t.message = int32(syscall.SIGKILL), 128+int32(syscall.SIGKILL), exit.verdict
	case exit.Killed == 1 && !killed:
		t.loss = fmt.Sprintf("; a process that it left was killed after its kill_timeout of %s", t.killTimeout)
	case exit.Killed > 1 && !killed:
		t.loss = fmt.Sprintf("; %d processes that it left were killed after its kill_timeout of %s", exit.Killed, t.killTimeout)
	}
	if exit.logFault != nil {
		t.loss += fmt.Sprintf("; some of its output could not be saved: %q", exit.logFault)
	}
	t.message += t.loss
}

func (t *task) status() *allocator.TaskStatus {
	return &allocator.TaskStatus{
		Name: t.name, StartedAt: t.startedAt, FinishedAt: t.finishedAt,
		ExitCode: t.exitCode, Signal: t.signal, Message: strings.ToValidUTF8(t.message, "\uFFFD"),
		PeakMemoryBytes: t.peakMemory, CpuTime: t.cpu,
	}
}
