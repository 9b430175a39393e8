package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const (
	// avoidFor outlasts the longest back-off, so that the next try always goes elsewhere.
	avoidFor = 2 * longestSetback
	// maxAvoided bounds the nodes that one job avoids.
	maxAvoided = 32
)

// refusals remembers which nodes have lately not started which jobs. A node may
// lack something that usher cannot see, such as disk. The job that it refused
// stays away from it, and other jobs try it last.
type refusals struct {
	// byJob goes by the job's serial, oldest first. Its lists are replaced, never changed.
	byJob map[uint64][]refusal
	// byNode has the end of each node's latest refusal.
	byNode map[string]int64
	// ending is in the order of their ends. It may hold some that were since renewed.
	ending []refusal
}

type refusal struct {
	job            uint64
	node, nodeName string
	until          int64
}

// note takes in an allocation that has just ended.
func (r *refusals) note(allocation *state.Allocation, now int64) {
	if allocation.GetStatus().GetState() != state.Allocation_WITHDRAWN || allocation.StopReason != "" || allocation.Nomination != nil {
		return
	}
	if r.byJob == nil {
		r.byJob, r.byNode = map[uint64][]refusal{}, map[string]int64{}
	}
	latest := refusal{allocation.JobSerial, allocation.NodeId, allocation.NodeName, now + avoidFor}
	others := slices.DeleteFunc(slices.Clone(r.byJob[latest.job]), func(old refusal) bool { return old.node == latest.node })
	r.byJob[latest.job] = append(others[max(0, len(others)+1-maxAvoided):], latest)
	r.byNode[latest.node] = latest.until
	r.ending = append(r.ending, latest)
}

// recall gives a new leader the refusals that a job's retries still wait on. Their time starts over.
func (r *refusals) recall(view *state.View, job *state.Job, now int64) {
	var tries []*state.Allocation
	follow := func(retry *state.Retry) {
		for id, left := retry.GetPreviousAllocation(), min(retry.GetAttempts().GetSetbacks(), maxAvoided); left > 0; left-- {
			if try := view.Allocation(id); try != nil {
				tries, id = append(tries, try), try.PreviousAllocation
			}
		}
	}
	follow(job.Regroup)
	for _, progress := range job.Progress {
		for _, retry := range progress.Retries {
			follow(retry)
		}
	}
	for _, try := range slices.Backward(tries) {
		r.note(try, now)
	}
}

func (r *refusals) expire(now int64) {
	for ; r.nextEnd() <= now; r.ending = r.ending[1:] {
		ended := r.ending[0]
		left := r.byJob[ended.job]
		for len(left) > 0 && left[0].until <= now {
			left = left[1:]
		}
		if r.byJob[ended.job] = left; len(left) == 0 {
			delete(r.byJob, ended.job)
		}
		if r.byNode[ended.node] <= now {
			delete(r.byNode, ended.node)
		}
	}
}

func (r *refusals) nextEnd() int64 {
	if len(r.ending) == 0 {
		return state.Never
	}
	return r.ending[0].until
}

// frozen returns a copy for a snapshot, in which nothing expires.
func (r *refusals) frozen() refusals {
	return refusals{byJob: maps.Clone(r.byJob), byNode: maps.Clone(r.byNode)}
}

// partsFor returns a job's parts, kept off the nodes that it avoids.
func (t *timeline) partsFor(serial uint64, parts []broker.Part) []broker.Part {
	return keptOff(parts, t.avoided(serial, parts))
}

// avoided returns as many of a job's latest refusals as leave it somewhere to
// run. So a job that every node has refused goes round them, oldest refusal first.
func (t *timeline) avoided(serial uint64, parts []broker.Part) []refusal {
	for refused := t.refusals.byJob[serial]; len(refused) > 0; refused = refused[1:] {
		rest := keptOff(parts, refused)
		if t.fitAmong(t.index.nodes, rest, whenOurs) != nil && t.fitAmong(t.index.nodes, rest, whenEmpty) != nil {
			return refused
		}
	}
	return nil
}

func keptOff(parts []broker.Part, refused []refusal) []broker.Part {
	if len(refused) == 0 {
		return parts
	}
	parts = slices.Clone(parts)
	for i := range parts {
		part := &parts[i]
		for _, r := range refused {
			part.Constraints = append(slices.Clip(part.Constraints), &state.Constraint{Left: "${node.unique.id}", Operator: "!=", Right: r.node})
			part.Selector += fmt.Sprintf("!%q", r.node)
		}
	}
	return parts
}

// spare leaves no room on a node that has refused something lately.
func (r *refusals) spare(n *node, room resource.Vector) resource.Vector {
	if _, refused := r.byNode[n.ID]; refused {
		return resource.Nothing
	}
	return room
}

// describeAvoided continues a sentence about a job.
func describeAvoided(refused []refusal, now int64) string {
	if len(refused) == 0 {
		return ""
	}
	latest := refused[len(refused)-1]
	nodes := "node " + latest.nodeName
	if len(refused) > 1 {
		nodes += fmt.Sprintf(" and %d more", len(refused)-1)
	}
	return fmt.Sprintf("; for up to %s it avoids %s, which did not start it", broker.Bound(latest.until-now), nodes)
}
