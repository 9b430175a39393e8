package local

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

const (
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	timedOut  = allocator.State_STATE_TIMED_OUT
	stopped   = allocator.State_STATE_STOPPED
	lost      = allocator.State_STATE_LOST
)

// rig drives the allocator with shell tasks, whose $1 is the notes folder.
type rig struct {
	*conformance.Rig
	t     *testing.T
	notes string
}

// newRig returns a rig without a leader, in a test that runs beside others.
func newRig(t *testing.T, config string) *rig {
	t.Parallel()
	notes := t.TempDir()
	return &rig{Rig: conformance.NewRig(t, conformance.Engine{New: New, Config: config}), t: t, notes: notes}
}

func leadingRig(t *testing.T, config string) *rig {
	r := newRig(t, config)
	require.Empty(t, r.Lead())
	return r
}

func (r *rig) shell(name, script string) *nomad.Task {
	return &nomad.Task{Name: name, Driver: "raw_exec", Config: map[string]any{
		"command": "/bin/sh", "args": []string{"-c", script, "sh", r.notes},
	}}
}

func (r *rig) run(tasks ...*nomad.Task) *allocator.Allocation {
	allocation := r.Place(tasks...)
	r.Start(allocation)
	return allocation
}

func (r *rig) stdout(allocation *allocator.Allocation, task string) string {
	r.t.Helper()
	var out strings.Builder
	require.NoError(r.t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: task}, &out))
	return out.String()
}

// output runs a task to success, and returns what it printed.
func (r *rig) output(task *nomad.Task) string {
	r.t.Helper()
	allocation := r.run(task)
	r.Await(allocation.Id, succeeded)
	return r.stdout(allocation, task.Name)
}

// note waits until a task has written whole lines to a file in $1.
func (r *rig) note(name string) string {
	r.t.Helper()
	var content []byte
	eventually(r.t, "the note "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(r.notes, name))
		return strings.HasSuffix(string(content), "\n")
	})
	return strings.TrimSpace(string(content))
}

func (r *rig) pid(name string) int {
	r.t.Helper()
	pid, err := strconv.Atoi(r.note(name))
	require.NoError(r.t, err)
	require.Greater(r.t, pid, 1)
	return pid
}

func (r *rig) editCheckpoint(edit func(*checkpoint)) {
	var c checkpoint
	require.NoError(r.t, json.Unmarshal(r.Handover.Checkpoint, &c))
	edit(&c)
	var err error
	r.Handover.Checkpoint, err = json.Marshal(c)
	require.NoError(r.t, err)
}

// home is the queue's folder within the default work_dir.
func (r *rig) home(parts ...string) string {
	found, err := filepath.Glob(filepath.Join(r.Handover.DefaultWorkDir, "default-*"))
	require.NoError(r.t, err)
	require.Len(r.t, found, 1)
	return filepath.Join(append(found, parts...)...)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, 10*time.Millisecond, "waiting for %s", what)
}

// commandOf is empty if the process is gone, or is a zombie.
func commandOf(pid int) string {
	if runtime.GOOS == "linux" {
		command, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		return string(command)
	}
	out, _ := exec.Command("ps", "-o", "stat=,args=", "-p", strconv.Itoa(pid)).Output()
	state, command, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	if strings.HasPrefix(state, "Z") {
		return ""
	}
	return strings.TrimSpace(command)
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "a process to end", func() bool { return commandOf(pid) == "" })
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return os.IsNotExist(err)
}
