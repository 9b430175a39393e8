package nomad

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/internal/tracking"
)

// maxTrials bounds the nodes that are tried for one allocation.
const maxTrials = 16

// claim registers the allocation's job or, if it must not start, a tombstone.
// If the ID is taken, it reads what has become of that job.
func (t *tracker) claim(ctx context.Context) error {
	if !t.wanted() {
		return t.withdraw(ctx)
	}
	address, found := t.gangAddress()
	if !found {
		t.update(func(n *news) { n.obstacle = "the node of its gang's first member takes no work, or has no address" })
		return t.withdraw(ctx)
	}
	work, err := workload.Decode(t.allocation)
	if err == nil {
		err = t.session.config.permits(work.Group)
	}
	var job *api.Job
	if err == nil {
		job, err = translate(work, t.job, t.session.config.NodePool, address)
	}
	if err != nil {
		t.finish(allocator.State_STATE_FAILED, err.Error())
		return nil
	}
	t.noteDisconnect(work.Group.Disconnect)

	node, err := t.chooseNode(ctx, job, narrowDevices(work.Group, t.allocation.GetDevices()))
	if err == nil && node == "" {
		return t.withdraw(ctx)
	} else if err == nil {
		if err := t.confirmLeadership(ctx); err != nil {
			return err
		}
		if !t.wanted() {
			return t.withdraw(ctx)
		}
		_, err = t.session.engine.claim(ctx, t.job, pinned(job, node))
	}
	switch {
	case err == nil:
		t.claimed = true
		t.update(func(n *news) {
			if n.blocked.IsZero() {
				n.obstacle = ""
			}
		})
		return nil
	case errors.Is(err, errClaimed):
		return t.read(ctx)
	case noSuchPlace(err):
		t.finish(allocator.State_STATE_FAILED, "Nomad refused the job: "+reason(err)+
			". Create that in Nomad, or set namespace and node_pool in the queue's allocator block")
		return nil
	case t.session.engine.invalid(ctx, t.job, job, err):
		t.finish(allocator.State_STATE_FAILED, "Nomad refused the job: "+reason(err))
		return nil
	}
	t.report(t.status(t.update(func(n *news) { n.obstacle = "Nomad did not take the job: " + reason(err) })))
	return err
}

func (t *tracker) wanted() bool {
	startBy := t.allocation.GetStartBy()
	return !t.current().stop && (startBy == nil || time.Now().Before(startBy.AsTime()))
}

// confirmLeadership commits a status before the job is registered. Nomad has no
// way to refuse a deposed leader, but such a leader can commit nothing.
func (t *tracker) confirmLeadership(ctx context.Context) error {
	select {
	case <-t.acknowledged: // That was for an earlier try.
	default:
	}
	t.last = nil
	t.report(t.status(t.current()))
	select {
	case <-t.acknowledged:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *tracker) withdraw(ctx context.Context) error {
	job := tombstone(t.job, t.session.config.NodePool, t.driver())
	evaluation, err := t.session.engine.claim(ctx, t.job, job)
	switch {
	case errors.Is(err, errClaimed):
		return t.read(ctx)
	case noSuchPlace(err):
		t.claimed, t.sealed = true, true
		return nil
	case statusOf(err) == http.StatusForbidden, t.session.engine.invalid(ctx, t.job, job, err):
		return t.withdrawWithoutTombstone(ctx, err)
	case err != nil:
		return err
	}
	// Nomad checks for the ID a moment before it commits, so a start from the last
	// leader could have passed too. Sealing reads the job back after it.
	t.claimed = true
	return t.seal(ctx, evaluation)
}

// driver is one for the tombstone. A namespace may allow only some, and then the job's own is the best guess.
func (t *tracker) driver() string {
	if work, err := workload.Decode(t.allocation); err == nil {
		return work.Group.Tasks[0].Driver
	}
	return "exec"
}

// withdrawWithoutTombstone is for when Nomad will never take one. The ID stays
// free, so it waits until no leader can still be registering the job.
func (t *tracker) withdrawWithoutTombstone(ctx context.Context, refusal error) error {
	if startBy := t.allocation.GetStartBy(); startBy == nil || time.Since(startBy.AsTime()) < callTimeout {
		return refusal
	}
	if err := t.read(ctx); err != nil || t.claimed {
		return err
	}
	t.claimed, t.sealed = true, true
	t.update(func(n *news) { n.obstacle = "Nomad did not take the job: " + reason(refusal) })
	return nil
}

func noSuchPlace(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "nonexistent namespace") || strings.Contains(err.Error(), "nonexistent node pool"))
}

// invalid reports whether Nomad's refusal is the job's fault. It answers 500
// both for a bad job and for its own troubles, so it is asked to validate.
func (e *engine) invalid(ctx context.Context, ref jobRef, job *api.Job, refusal error) bool {
	status := statusOf(refusal)
	if status != http.StatusInternalServerError {
		return status == http.StatusBadRequest
	}
	var verdict *api.JobValidateResponse
	err := e.call(ctx, func(ctx context.Context) (err error) {
		verdict, _, err = e.client.Jobs().Validate(job, ref.write(ctx))
		return err
	})
	return err == nil && verdict.Error != ""
}

// chooseNode returns usher's choice, unless the job needs something that the
// node lacks and usher cannot see, such as a volume or a free port. Then Nomad
// is asked about other nodes. It returns "" if none will do.
func (t *tracker) chooseNode(ctx context.Context, job *api.Job, devicesCounted bool) (string, error) {
	s, group, chosen := t.session, job.TaskGroups[0], t.allocation.GetNodeId()
	nodes := []string{chosen}
	s.mu.Lock()
	certain := s.capacity.runs(chosen, group) && devicesCounted && !needsMoreThanRoom(group)
	// The others look for a gang's first member on usher's node.
	if gang := t.allocation.GetGang(); !certain && (gang == nil || gang.Rank > 0) {
		nodes = append(nodes, s.capacity.alternatives(chosen, group)...)
	}
	s.mu.Unlock()
	if certain {
		return chosen, nil
	}
	for _, node := range nodes[:min(len(nodes), maxTrials)] {
		var plan *api.JobPlanResponse
		err := s.engine.call(ctx, func(ctx context.Context) (err error) {
			plan, _, err = s.engine.client.Jobs().Plan(pinned(job, node), false, t.job.write(ctx))
			return err
		})
		if err != nil || len(plan.FailedTGAllocs) == 0 {
			return node, err
		} else if node == chosen {
			t.update(func(n *news) { n.block(plan.FailedTGAllocs) })
		}
	}
	return "", nil
}

func (t *tracker) finish(state allocator.State, message string) {
	t.report(&allocator.Status{AllocationId: t.allocation.GetId(), State: state, Message: tracking.OneLine(message), Details: detailsOf(t.job, nil)})
}
