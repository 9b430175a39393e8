package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
)

// note waits until a task has written a line to a file in the suite's folder, and returns that.
func (r *Rig) note(name string) (line string) {
	r.t.Helper()
	r.eventually("a task to write "+name, func() (whole bool) {
		content, _ := os.ReadFile(filepath.Join(r.notes, name))
		line, whole = strings.CutSuffix(string(content), "\n")
		return whole
	})
	return line
}

// preemption gives a task longer than its kill_timeout, with the order once in hand and once in the handover.
func preemption(r *Rig) {
	const grace = 3 * time.Second
	r.Lead()
	for _, handedOver := range []bool{false, true} {
		task := r.shell(`trap 'echo "$USHER_PREEMPTIONS" > "$1/$NOMAD_JOB_ID.signalled"' USR1; echo > "$1/$NOMAD_JOB_ID.ready"
			while [ -d "$1" ]; do sleep 0.05; done`)
		task.KillSignal, task.KillTimeout = "SIGUSR1", new(time.Second)
		victim := r.Place(task)
		victim.Grace, victim.Preemptions = durationpb.New(grace), 2
		r.Start(victim)
		r.Await(victim.Id, running)
		r.note(victim.JobId + ".ready")

		ordered := time.Now()
		if handedOver {
			r.Crash()
		}
		if r.Preempt(victim.Id, grace); handedOver {
			r.Lead()
		}
		if told := r.note(victim.JobId + ".signalled"); told != "2" {
			r.t.Errorf("want USHER_PREEMPTIONS to be 2, got %q", told)
		}
		tasks := r.Await(victim.Id, stopped).Tasks
		if took := time.Since(ordered); took < grace {
			r.t.Errorf("a task with a grace of %s was ended after %s", grace, took)
		}
		if len(tasks) != 1 || tasks[0].ExitCode != 137 {
			r.t.Errorf("want one task that SIGKILL has ended, got %v", tasks)
		}
	}
}
