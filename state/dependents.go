package state

import (
	"maps"
	"slices"
)

// dependents holds, for each job that is awaited, the IDs of those that wait for it.
// A table's index would be rewritten whole each time that one of a job's waits ended.
type dependents struct {
	shrinking[JobID, map[string]struct{}]
}

// note follows a write to the jobs.
func (d *dependents) note(before, after *Job) {
	gone, come := before.GetAwaiting(), after.GetAwaiting()
	for len(gone) > 0 && len(come) > 0 && gone[0] == come[0] {
		gone, come = gone[1:], come[1:]
	}
	for len(gone) > 0 && len(come) > 0 && gone[len(gone)-1] == come[len(come)-1] {
		gone, come = gone[:len(gone)-1], come[:len(come)-1]
	}
	for _, dependency := range gone {
		awaited := JobID{before.Namespace, dependency.JobId}
		if delete(d.items[awaited], before.Id); len(d.items[awaited]) == 0 {
			d.remove(awaited)
		}
	}
	for _, dependency := range come {
		awaited := JobID{after.Namespace, dependency.JobId}
		if d.items[awaited] == nil {
			d.put(awaited, map[string]struct{}{})
		}
		d.items[awaited][after.Id] = struct{}{}
	}
}

// of sorts them, so that every server goes through them in the same order.
func (d *dependents) of(job *Job) []string {
	if len(d.items[job.Key()]) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(d.items[job.Key()]))
}
