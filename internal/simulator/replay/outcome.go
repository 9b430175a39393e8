package replay

import (
	"cmp"
	"fmt"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/state"
)

// Outcome is how one job fared. Times are in milliseconds, on the log's clock.
type Outcome struct {
	// Start is that of the job's first try to run to its end, and End when its last allocation ended.
	Start, End int64
	// Run is how long each allocation ran: the log's run time, cut off at the time limit.
	Run int64
	// Expected is how long it was expected to run when it started, or 0 if nothing told.
	Expected int64
	// Lost is how long its evicted allocations held their room, summed over them.
	Lost int64
	// Evictions counts its evicted tries. A gang's is one.
	Evictions int32
	// Turn counts the job's place among all first starts, from 1. It is 0 if the queue refused the job, or could never run it.
	Turn  int32
	Route state.Choice_Route
	// completed is whether a try has run to its end.
	completed bool
}

// Result is what came of a replay.
type Result struct {
	// Outcomes has one for each of the workload's jobs.
	Outcomes []Outcome
	// Warnings tell of jobs that the queue refused or cut short, or that a weight could not score.
	Warnings []string
	// State is what a server would hold afterwards, its ledger included, once it had collected every finished job.
	State *state.View
}

// Ran reports whether the job got to run.
func (o Outcome) Ran() bool { return o.Turn > 0 }

// add takes in a try that has ended. Those that are not evicted all last as long, so the first to end was the first to start.
func (o *Outcome) add(t *try) {
	if t.evicted {
		o.Evictions++
		o.Lost += (t.end - t.start) * int64(len(t.allocations))
		return
	}
	if first := t.allocations[0]; !o.completed {
		o.Start, o.Run, o.Route, o.Expected = t.start, t.end-t.start, first.Choice.GetRoute(), cmp.Or(first.ExpectedMs, first.TimeLimitMs)
	}
	o.End, o.completed = t.end, true
}

// tally counts jobs that met one kind of trouble, and keeps the first as an example.
type tally struct {
	count   int
	example string
}

func (t *tally) add(id, cause string) {
	if t.count++; t.count == 1 {
		t.example = fmt.Sprintf("the first is %s: %s", id, cause)
	}
}

func (r *replay) warnings() (warnings []string) {
	for _, trouble := range []struct {
		tally
		format string
	}{
		{r.refused, "the queue refused %s, which the figures leave out (%s)"},
		{r.stranded, "a whole budget or guarantee is too small for %s, which the figures leave out unless a part ran (%s)"},
		{r.cut, "the queue's time limit cut short %s, which flatters the figures (%s)"},
		{r.unscored, "a weight gave no factor for %s (%s)"},
	} {
		if trouble.count > 0 {
			warnings = append(warnings, fmt.Sprintf(trouble.format, terminal.Count(trouble.count, "job"), trouble.example))
		}
	}
	return warnings
}
