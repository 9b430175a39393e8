package httpapi

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// queueAdmin serves the routes about queues, their tenants and namespaces.
type queueAdmin struct {
	server *leader.Server
	shares *shares.Log
}

// maxFileName bounds what a client can have stored as a queue's source.
const maxFileName = 1024

func queueOf(view *state.View, row *state.Queue) *api.Queue {
	queue := &api.Queue{
		Name: row.Config.Name, Version: row.Version, Source: row.Source, ApplyTime: convert.WallTime(row.ApplyTime), Paused: row.Paused,
		Allocator: row.Config.Allocator.GetName(), Weights: map[string]float64{}, Drains: convert.Drains(row, time.Now()),
	}
	for _, weight := range row.Config.Weights {
		queue.Weights[weight.Name] = weight.Weight
	}
	for tenant := range view.Tenants(queue.Name) {
		queue.Queued += int(tenant.Queued)
		queue.Running += int(tenant.Running)
	}
	return queue
}

func listQueues(r *request) (any, error) {
	view, err := r.read(watchQueues)
	if err != nil {
		return nil, err
	}
	queues := listing[*state.Queue]{rows: view.Queues(), keep: func(row *state.Queue) bool { return r.caller().HasQueue(row.Config.Name) }}
	return listOf(queues.kept, func(row *state.Queue) *api.Queue { return queueOf(view, row) }), nil
}

func (r *request) readNamedQueue() (*state.View, *state.Queue, error) {
	if err := r.caller().CheckQueue(r.queue()); err != nil {
		return nil, nil, err
	}
	view, err := r.read(watchQueues)
	if err != nil {
		return nil, nil, err
	}
	row, err := view.FindQueue(r.queue())
	return view, row, err
}

func readQueue(r *request) (any, error) {
	view, row, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	queue := queueOf(view, row)
	queue.HCL = config.Stamp(view.Header().ClusterId, row) + config.Render(r.visibleConfig(row.Config))
	return queue, nil
}

func (q *queueAdmin) applyQueues(r *request) (any, error) {
	var body api.ApplyRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if len(body.File) > maxFileName {
		return nil, invalid("the file's name is over the limit of %d bytes: give a shorter path", maxFileName)
	}
	file := cmp.Or(body.File, "input.hcl")
	configs, err := config.ParseQueues(file, []byte(body.HCL))
	if err != nil {
		return nil, invalid("%v", err)
	}
	answer := new(api.ApplyResult)
	for _, queue := range configs {
		answer.Warnings = append(answer.Warnings, config.Warnings(queue)...)
	}
	view := r.store.View()
	change := leader.QueueChange{
		Configs: configs, Source: "usher queue apply " + file, Force: body.Force, RequestID: r.id(),
		CopiedFrom: config.Stamps(view.Header().ClusterId, body.HCL), Author: r.owner.GetName(),
	}
	if body.DryRun {
		r.entry.Detail = "dry run"
		if err := change.CheckFresh(view); err != nil {
			answer.Warnings = append(answer.Warnings, "this would be refused: "+err.Error())
		}
		answer.Queues, err = q.previewQueues(r, configs)
		return answer, err
	}

	applied, err := q.server.ApplyQueues(r.Context(), change)
	r.entry.Queue, r.entry.Detail = describeApplied(applied, file)
	if err != nil {
		return nil, err
	}
	for _, queue := range applied {
		answer.Queues = append(answer.Queues, api.AppliedQueue{
			Name: queue.Name, Version: queue.Version, Created: queue.Changed && queue.Version == 1, Unchanged: !queue.Changed,
		})
	}
	r.setIndex(r.store.View().Header().QueuesIndex)
	return answer, nil
}

// describeApplied names, for the audit log, the queues that a file has changed.
func describeApplied(applied []leader.Applied, file string) (queues, detail string) {
	var names, versions []string
	for _, queue := range applied {
		if queue.Changed {
			names, versions = append(names, queue.Name), append(versions, strconv.FormatUint(queue.Version, 10))
		}
	}
	if names == nil {
		return "", "no change from " + file
	}
	return strings.Join(names, ","), "version " + strings.Join(versions, ",") + " from " + file
}

func (q *queueAdmin) deleteQueue(r *request) (any, error) {
	_, err := r.commit(q.server, &state.Command{Action: &state.Command_DeleteQueue{DeleteQueue: &state.DeleteQueue{Queue: r.queue()}}})
	return nil, err
}

func (q *queueAdmin) pauseQueue(r *request) (any, error) { return nil, q.setPaused(r, true) }

func (q *queueAdmin) resumeQueue(r *request) (any, error) { return nil, q.setPaused(r, false) }

func (q *queueAdmin) setPaused(r *request, paused bool) error {
	_, err := r.commit(q.server, &state.Command{Action: &state.Command_PauseQueue{PauseQueue: &state.PauseQueue{Queue: r.queue(), Paused: paused}}})
	return err
}

func (q *queueAdmin) collectGarbage(r *request) (any, error) {
	if _, err := q.server.Collect(r.Context()); err != nil {
		return nil, err
	}
	r.setIndex(r.store.View().Header().Index)
	return nil, nil
}
