package convert

import (
	"cmp"
	"maps"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// DesiredUpdates counts, by group, what becomes of the job's allocations between two views.
func DesiredUpdates(was, is *state.View, job *state.Job) map[string]*nomad.DesiredUpdates {
	updates := map[string]*nomad.DesiredUpdates{}
	for i, group := range job.Spec.Groups {
		updates[group.Name] = &nomad.DesiredUpdates{Place: uint64(job.Unplaced(i))}
		// Nomad plans a parent as it would one child, and scripts go by the exit code that follows.
		if job.IsParent() && job.SpecIndex > was.Header().Index {
			updates[group.Name].Place = uint64(group.Count)
		}
	}
	for allocation := range is.JobAllocations(job) {
		if !allocation.Live() || was.Allocation(allocation.Id).StopReason != "" {
			continue
		}
		if updates[allocation.Group] == nil {
			updates[allocation.Group] = new(nomad.DesiredUpdates)
		}
		switch group := updates[allocation.Group]; {
		case allocation.StopReason == "":
			group.Ignore++
		case group.Place > 0:
			group.Place--
			group.DestructiveUpdate++
		default:
			group.Stop++
		}
	}
	return updates
}

// PlanDiff compares two versions of a job, and notes what becomes of each group. before may be nil.
func PlanDiff(before, after *state.Job, annotations *nomad.PlanAnnotations) (*nomad.JobDiff, error) {
	// A stop is part of the diff, since running the job again undoes it.
	specOf := func(row *state.Job) (*nomad.Job, error) {
		if row == nil {
			return nil, nil
		}
		job, err := jobspec.Decode(row.Spec.Source)
		if err == nil {
			job.Stop = new(row.Stopped)
		}
		return job, err
	}
	was, err := specOf(before)
	if err != nil {
		return nil, err
	}
	is, err := specOf(after)
	if err != nil {
		return nil, err
	}
	diff, err := diffJobs(after.Id, was, is)
	if err != nil {
		return nil, err
	}
	for _, group := range diff.TaskGroups {
		if counts := annotations.DesiredTGUpdates[group.Name]; counts != nil {
			group.Updates = map[string]uint64{"create": counts.Place, "destroy": counts.Stop, "create/destroy update": counts.DestructiveUpdate, "ignore": counts.Ignore}
			maps.DeleteFunc(group.Updates, func(_ string, count uint64) bool { return count == 0 })
		}
	}
	return diff, nil
}

// LeftWaiting returns the groups that would not start at once. It goes by free
// room and by whether others wait, not by the job's rank.
func LeftWaiting(ranking *leader.Ranking, job *state.Job, is *state.View) map[string]*nomad.AllocationMetric {
	obstacle, waiting := obstacleTo(job, ranking), map[string]*nomad.AllocationMetric{}
	for i, unplaced := range ranking.Unplaceable(is, job) {
		if obstacle != "" {
			unplaced = job.Unplaced(i)
		}
		if unplaced > 0 {
			waiting[job.Spec.Groups[i].Name] = waitingMetric(job.Spec.Queue, int(unplaced), cmp.Or(obstacle, "there is no room for it now"))
		}
	}
	return waiting
}

func obstacleTo(job *state.Job, ranking *leader.Ranking) string {
	switch {
	case !job.Eligible():
		return "it is " + statusDescription(job)
	case ranking.Queue.Paused:
		return "the queue is paused"
	case ranking.Outage != "":
		return ranking.Outage
	case ranking.Leading() > 0:
		if head := ranking.Standing(1).Job; head.Key() != job.Key() {
			return "other jobs wait for room, and the weights decide the order"
		}
	}
	return ""
}
