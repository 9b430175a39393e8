package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"golang.org/x/sync/semaphore"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

// eventStreams serves the event log.
type eventStreams struct {
	log  *eventLog
	open *semaphore.Weighted
}

const (
	eventHeartbeat = 10 * time.Second
	// A stream that nobody reads holds one piece, so these two bound the memory of all.
	maxEventStreams = 2000
	eventPiece      = 16 << 10
)

// event is Nomad's, with the namespace that its client's type lacks.
type event struct {
	nomad.Event
	Namespace string
}

// streamEvents ends the stream of a client that has fallen too far behind, rather than skip events.
func (e *eventStreams) streamEvents(r *request) (any, error) {
	index, err := r.number("index")
	if err != nil {
		return nil, err
	}
	wanted, err := parseTopics(r)
	if err != nil {
		return nil, err
	}
	if !e.open.TryAcquire(1) {
		return nil, overloaded("the server is at its limit of %d event streams: stop some, or ask another server", maxEventStreams)
	}
	defer e.open.Release(1)
	out := newStream(r, "application/json", eventHeartbeat, emptyFrame)
	defer out.close()
	at := eventCursor{commit: e.log.seek(uint64(index))}
	for _, err = out.Write(emptyFrame); err == nil && r.Context().Err() == nil; {
		switch commit, grown := e.log.get(at.commit); {
		case commit != nil:
			view := r.store.View()
			if r.checkToken(view) != nil {
				return nil, nil
			}
			var piece []byte
			if piece, err = wanted.nextPiece(r, view, e.log, &at); err == nil && len(piece) > 0 {
				_, err = out.Write(piece)
			}
		case grown != nil:
			select {
			case <-grown:
			case <-r.Context().Done():
			}
		case at.sent > 0:
			panic(http.ErrAbortHandler) // Its line is cut short.
		default:
			return nil, nil
		}
	}
	return nil, nil
}

// eventCursor is how far a stream has come. It holds nothing of the commit, which the log may drop meanwhile.
type eventCursor struct {
	commit, row int
	// sent counts the events of that commit.
	sent int
}

// nextPiece encodes some more of the log. The events of one commit are one line of JSON.
func (s *subscription) nextPiece(r *request, view *state.View, log *eventLog, at *eventCursor) (piece []byte, err error) {
	defer r.pace.yield()
	s.specs.View = view
	defer func() { s.specs.View = nil }()
	for commit, _ := log.get(at.commit); commit != nil && len(piece) < eventPiece; {
		for _, event := range s.eventsOf(view, commit, at.row) {
			encoded, err := json.Marshal(event)
			if err := cmp.Or(err, r.spend(1)); err != nil {
				return nil, err
			}
			if at.sent++; at.sent == 1 {
				piece = fmt.Appendf(piece, `{"Index":%d,"Events":[%s`, commit.Index, encoded)
			} else {
				piece = append(append(piece, ','), encoded...)
			}
		}
		if at.row++; at.row < rowsIn(commit) {
			continue
		}
		if at.sent > 0 {
			piece = append(piece, "]}\n"...)
		}
		*at = eventCursor{commit: at.commit + 1}
		// A later commit must be judged by a view that has it.
		if commit, _ = log.get(at.commit); commit != nil && commit.Index > view.Header().Index {
			break
		}
	}
	return piece, nil
}

// subscription is what one stream wants: for each topic, its keys. "*" stands for all of either.
type subscription struct {
	keys   map[nomad.Topic][]string
	covers func(namespace string) bool
	specs  *convert.Specs
}

func parseTopics(r *request) (*subscription, error) {
	s := &subscription{keys: map[nomad.Topic][]string{}, covers: r.covers, specs: r.specs(nil)}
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

// eventsOf converts only what is wanted of one of a commit's rows. The types are those that Nomad gives the same changes.
func (s *subscription) eventsOf(view *state.View, commit *state.Changes, row int) []event {
	var events []event
	add := func(topic nomad.Topic, kind, namespace string, keys []string, payload func() any) {
		if s.covers(namespace) && slices.ContainsFunc(s.keys[topic], func(key string) bool { return key == "*" || slices.Contains(keys, key) }) {
			events = append(events, event{nomad.Event{
				Topic: topic, Type: kind, Key: keys[0], FilterKeys: keys[1:], Index: commit.Index, Payload: map[string]any{string(topic): payload()},
			}, namespace})
		}
	}
	if row < len(commit.Jobs) {
		change := commit.Jobs[row]
		job := cmp.Or(change.After, change.Before)
		if !s.specs.Caller.Sees(view, job) {
			return nil
		}
		if kind := jobEventType(change); kind != "" {
			add(nomad.TopicJob, kind, job.Namespace, []string{job.Id}, func() any { return s.specs.Job(job) })
		}
		if latest := change.After.GetEvaluation(); latest != nil && latest.Id != change.Before.GetEvaluation().GetId() {
			add(nomad.TopicEvaluation, "EvaluationUpdated", job.Namespace, []string{latest.Id, job.Id}, func() any { return convert.NewEvaluation(job) })
		}
	} else {
		change := commit.Allocations[row-len(commit.Jobs)]
		if row := change.After; row != nil && s.specs.Caller.Reaches(row.Namespace, row.Queue, row.Tenant) {
			kind := "AllocationUpdated"
			if change.Before == nil {
				kind = "PlanResult"
			}
			add(nomad.TopicAllocation, kind, row.Namespace, []string{row.Id, row.JobId}, func() any { return s.specs.AllocationWithoutJob(row) })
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
