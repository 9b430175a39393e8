package httpapi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

const eventHeartbeat = 10 * time.Second

// event is Nomad's, with the namespace that its client's type lacks.
type event struct {
	nomad.Event
	Namespace string
}

// streamEvents ends the stream of a client that has fallen too far behind, rather than skip events.
func (h *handler) streamEvents(r *request) (any, error) {
	index, err := r.number("index")
	if err != nil {
		return nil, err
	}
	wanted, err := parseTopics(r)
	if err != nil {
		return nil, err
	}
	next := h.events.seek(uint64(index))
	out := newStream(r, "application/json", eventHeartbeat, emptyFrame)
	defer out.close()
	for _, err = out.Write(emptyFrame); err == nil && r.Context().Err() == nil; {
		switch commit, grown := h.events.get(next); {
		case commit != nil:
			next++
			view := h.store.View()
			if r.checkToken(view) != nil {
				return nil, nil
			}
			if events := wanted.eventsOf(view, commit); len(events) > 0 {
				err = out.send(map[string]any{"Index": commit.Index, "Events": events})
			}
		case grown != nil:
			select {
			case <-grown:
			case <-r.Context().Done():
			}
		default:
			return nil, nil
		}
	}
	return nil, nil
}

// subscription is what one stream wants: for each topic, its keys. "*" stands for all of either.
type subscription struct {
	keys   map[nomad.Topic][]string
	covers func(namespace string) bool
	token  *state.Token
	specs  convert.Specs
}

func parseTopics(r *request) (*subscription, error) {
	s := &subscription{keys: map[nomad.Topic][]string{}, covers: r.covers, token: r.token}
	topics := r.query["topic"]
	if len(topics) == 0 {
		topics = []string{"*"}
	}
	for _, text := range topics {
		topic, key, _ := strings.Cut(text, ":")
		for _, served := range []nomad.Topic{nomad.TopicJob, nomad.TopicEvaluation, nomad.TopicAllocation} {
			if topic == "*" || topic == string(served) {
				s.keys[served] = append(s.keys[served], cmp.Or(key, "*"))
			}
		}
	}
	if len(s.keys) == 0 {
		return nil, invalid("usher has no events on %.200q: its topics are Job, Evaluation and Allocation; name one of those", topics)
	}
	return s, nil
}

// eventsOf converts only what is wanted. The types are those that Nomad gives the same changes.
func (s *subscription) eventsOf(view *state.View, commit *state.Changes) []event {
	var events []event
	add := func(topic nomad.Topic, kind, namespace string, keys []string, payload func() any) {
		if s.covers(namespace) && slices.ContainsFunc(s.keys[topic], func(key string) bool { return key == "*" || slices.Contains(keys, key) }) {
			events = append(events, event{nomad.Event{
				Topic: topic, Type: kind, Key: keys[0], FilterKeys: keys[1:], Index: commit.Index, Payload: map[string]any{string(topic): payload()},
			}, namespace})
		}
	}
	for _, change := range commit.Jobs {
		job := cmp.Or(change.After, change.Before)
		if !s.token.Sees(view, job) {
			continue
		}
		if kind := jobEventType(change); kind != "" {
			add(nomad.TopicJob, kind, job.Namespace, []string{job.Id}, func() any { return s.specs.Job(job) })
		}
		if latest := change.After.GetEvaluation(); latest != nil && latest.Id != change.Before.GetEvaluation().GetId() {
			add(nomad.TopicEvaluation, "EvaluationUpdated", job.Namespace, []string{latest.Id, job.Id}, func() any { return convert.NewEvaluation(job) })
		}
	}
	for _, change := range commit.Allocations {
		if row := change.After; row != nil && s.token.Reaches(row.Namespace, row.Queue, row.Tenant) {
			kind := "AllocationUpdated"
			if change.Before == nil {
				kind = "PlanResult"
			}
			add(nomad.TopicAllocation, kind, row.Namespace, []string{row.Id, row.JobId}, func() any { return convert.AllocationWithoutJob(row) })
		}
	}
	return events
}

// jobEventType is empty for a change that does not show in the job, such as one of its counts.
func jobEventType(change state.Change[state.Job]) string {
	before, after := change.Before, change.After
	switch {
	case after == nil || after.Stopped && !before.GetStopped():
		return "JobDeregistered"
	case before == nil || before.SpecIndex != after.SpecIndex || before.Priority != after.Priority || before.Held != after.Held && !after.Finished():
		return "JobRegistered"
	case before.Status() == after.Status():
		return ""
	case after.Status() == state.StatusRunning:
		return "PlanResult"
	}
	return "AllocationUpdated"
}
