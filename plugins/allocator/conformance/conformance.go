// Package conformance holds an allocator to usher's promise that no task starts
// twice and no result is lost. It plays usher's part over the real protocol,
// with leaders that crash, linger and come back from old snapshots.
//
//	func TestConformance(t *testing.T) {
//		conformance.Run(t, func(t *testing.T) conformance.Engine {
//			return conformance.Engine{New: New, Config: `address = "` + startEngine(t) + `"`}
//		})
//	}
package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// Engine is what one case runs on. It needs room for eight small tasks.
type Engine struct {
	// New returns an allocator that knows nothing, as a new plugin process does.
	// It is called for each leader.
	New func() allocator.Allocator
	// Config is the body of the allocator's block.
	Config string

	// Task and Starts are for an engine that cannot run /bin/sh on this machine.
	// Task makes a task that behaves as described, and Starts says how often an
	// allocation has really started. With them, the cases that need a real
	// process are skipped.
	Task   func(Behavior) *nomad.Task
	Starts func(allocationID string) int

	// Image, if set, makes the suite's tasks docker tasks. It must have /bin/sh and see this machine's temporary folder.
	Image string
	// Preempts asks for the case in which an order to stop has a grace, and HoldsGangs for
	// those in which no member may start before all can, and each is told its place.
	Preempts, HoldsGangs bool

	// Skip gives, by the name of a case, the reason why the engine cannot pass it.
	Skip map[string]string
	// Patience bounds each wait. The default is a minute.
	Patience time.Duration
}

// Behavior is what a task does once it has started.
type Behavior struct {
	Lasts    time.Duration
	ExitCode int
}

// Run runs every case as a subtest, each on the engine that open returns for
// it. To run them side by side, call t.Parallel in open. They may share an
// engine, since each has a cluster ID of its own.
func Run(t *testing.T, open func(t *testing.T) Engine) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			engine := open(t)
			if reason, ok := engine.Skip[c.name]; ok {
				t.Skip(reason)
			}
			if c.needsShell && engine.Task != nil {
				t.Skip("the engine runs no process here")
			}
			if c.asked != nil && !c.asked(engine) {
				t.Skip("the engine has not asked for this case")
			}
			c.run(NewRig(t, engine))
		})
	}
}

// place commits an allocation of one task, without ordering it.
func (r *Rig) place(behavior Behavior) *allocator.Allocation { return r.Place(r.task(behavior)) }

func (r *Rig) task(behavior Behavior) *nomad.Task {
	if r.engine.Task != nil {
		return r.engine.Task(behavior)
	}
	seconds := strconv.FormatFloat(behavior.Lasts.Seconds(), 'f', -1, 64)
	if behavior.ExitCode == 0 {
		return r.shell("exec sleep " + seconds) // A shell that waits would ignore SIGINT.
	}
	return r.shell("sleep " + seconds + "; exit " + strconv.Itoa(behavior.ExitCode))
}

// shell makes a task that notes its own start and then runs a script, in which
// $1 is a folder that the suite can read.
func (r *Rig) shell(script string) *nomad.Task {
	task := &nomad.Task{Name: "main", Driver: "raw_exec", Config: map[string]any{
		"command": "/bin/sh",
		"args":    []string{"-c", `echo >> "$1/$NOMAD_JOB_ID"; ` + script, "sh", r.notes},
	}}
	if r.engine.Image != "" {
		// A container's first process ignores the signals that it does not handle.
		task.Driver, task.Config["image"], task.KillTimeout = "docker", r.engine.Image, new(time.Second)
	}
	return task
}

func (r *Rig) starts(allocation *allocator.Allocation) int {
	if r.engine.Starts != nil {
		return r.engine.Starts(allocation.Id)
	}
	notes, _ := os.ReadFile(filepath.Join(r.notes, allocation.JobId))
	return bytes.Count(notes, []byte("\n"))
}
