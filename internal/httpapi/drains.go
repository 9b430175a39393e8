package httpapi

import (
	"fmt"
	"slices"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

func listDrains(r *request) (any, error) {
	view, queue, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	drains := convert.Drains(queue, time.Now())
	if len(drains) == 0 {
		return drains, nil
	}
	running := map[string]int{}
	for row := range view.LiveAllocations(r.queue()) {
		if running[""]++; running[""]%64 == 0 {
			if err := r.spend(1); err != nil {
				return nil, err
			}
		}
		if running[row.NodeId]++; row.NodeName != row.NodeId && row.NodeName != "" {
			running[row.NodeName]++
		}
	}
	for i := range drains {
		drains[i].Running = running[drains[i].Node]
	}
	return drains, nil
}

func (q *queueAdmin) startDrain(r *request) (any, error) {
	var body api.DrainRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	drain := &state.StartDrain{Queue: r.queue(), DurationMs: body.Duration.Milliseconds(), Reason: body.Reason}
	switch {
	case body.Duration != 0 && drain.DurationMs == 0:
		return nil, invalid("Duration is in nanoseconds, and must be at least a millisecond, not %d", body.Duration)
	case !body.From.IsZero() && time.Until(body.From).Abs() > 100*365*24*time.Hour:
		return nil, invalid("the start of a drain must be within a hundred years, not in %d", body.From.Year())
	case !body.From.IsZero():
		drain.StartTime = body.From.UnixNano()
	}
	if body.Deadline != nil {
		drain.DeadlineMs = new(body.Deadline.Milliseconds())
	}
	var err error
	if drain.Node, err = q.nodeToDrain(r, body.Node); err != nil {
		return nil, err
	}
	result, err := r.commit(q.server, &state.Command{Format: state.FormatOfOwners, Action: &state.Command_StartDrain{StartDrain: drain}})
	if err != nil {
		return nil, err
	}
	r.entry.Detail = fmt.Sprintf("drain %d: node=%q duration=%v deadline=%v", result.Version, drain.Node, body.Duration, body.Deadline)
	if queue := r.store.View().Queue(r.queue()); queue != nil {
		for _, started := range convert.Drains(queue, time.Now()) {
			if started.ID == result.Version {
				return &started, nil
			}
		}
	}
	return &api.Drain{ID: result.Version, Queue: r.queue(), Node: drain.Node}, nil // It is over already.
}

// nodeToDrain returns the node's name, which outlasts a machine's new ID, unless others have the same.
func (q *queueAdmin) nodeToDrain(r *request, wanted string) (string, error) {
	if _, err := r.store.View().FindQueue(r.queue()); err != nil || wanted == "" {
		return "", err
	}
	nodes, err := q.server.Nodes(r.Context())
	if err != nil {
		return "", err
	}
	nodes = slices.DeleteFunc(nodes, func(n leader.Node) bool { return n.Queue != r.queue() })
	for _, n := range nodes {
		if n.Name != wanted && n.ID != wanted && convert.NodeID(n.Queue, n.ID) != wanted {
			continue
		}
		switch namesake := slices.ContainsFunc(nodes, func(other leader.Node) bool { return other.Name == n.Name && other.ID != n.ID }); {
		case namesake && n.Name == wanted:
			return "", invalid(`several nodes are named %.80q: give the ID of one, which "usher node status" shows`, wanted)
		case namesake || n.Name == "":
			return n.ID, nil
		}
		return n.Name, nil
	}
	return "", notFound(`queue %q has no node %.80q that takes work: "usher node status" lists them`, r.queue(), wanted)
}

func (q *queueAdmin) cancelDrain(r *request) (any, error) {
	id, err := r.number("id")
	if err != nil {
		return nil, err
	} else if id == 0 {
		return nil, invalid("say which drain to cancel, with id=NUMBER")
	}
	r.entry.Detail = fmt.Sprintf("drain %d", id)
	_, err = r.commit(q.server, &state.Command{Format: state.FormatOfOwners, Action: &state.Command_CancelDrain{CancelDrain: &state.CancelDrain{Queue: r.queue(), Id: uint64(id)}}})
	return nil, err
}
