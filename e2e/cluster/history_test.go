//go:build e2e

package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/api"
)

// The history is of held jobs, which change only when a client changes them.
type (
	// entry is a job: the value in its meta, which is empty if there is no job, and whether it is stopped.
	entry struct {
		value   string
		stopped bool
	}
	call struct {
		verb, id, value string
	}
	reply struct {
		// unknown says that a write failed, and so may have been applied or not.
		unknown bool
		missing bool
		read    entry
	}
)

var jobModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byJob := map[string][]porcupine.Operation{}
		for _, operation := range history {
			id := operation.Input.(call).id
			byJob[id] = append(byJob[id], operation)
		}
		return slices.Collect(maps.Values(byJob))
	},
	Init: func() any { return entry{} },
	Step: func(state, input, output any) (bool, any) {
		job, asked, answer := state.(entry), input.(call), output.(reply)
		if asked.verb == "read" {
			return answer.read == job, job
		}
		if asked.verb == "register" {
			return true, entry{value: asked.value}
		}
		possible := answer.unknown || answer.missing == (job == entry{})
		if asked.verb == "purge" || job == (entry{}) {
			return possible, entry{}
		}
		return possible, entry{job.value, true}
	},
}

type history struct {
	cluster *cluster
	started time.Time
	// round moves the clients on to new jobs, which keeps each job's history short enough to check.
	round, values atomic.Int64

	mu         sync.Mutex
	operations []porcupine.Operation
	unknown    int
}

// record adds two clients for each server. They use no other, so that a deposed leader is asked too.
func (l *load) record(seed uint64, interval time.Duration) *history {
	h := &history{cluster: l.cluster, started: time.Now()}
	for i := range 2 * len(l.cluster.servers) {
		client, random := l.cluster.client(l.cluster.servers[i/2]), rand.New(rand.NewPCG(seed, uint64(i)))
		verbs := []string{"read", "read", "register", "register", "stop", "purge"}
		if i%2 == 0 {
			verbs = verbs[:1] // A write to a leader that is cut off would keep this one from reading.
		}
		l.every(interval, func() {
			h.perform(client, call{verb: verbs[random.IntN(len(verbs))], id: fmt.Sprint("held-", h.round.Load(), "-", random.IntN(2))})
		})
	}
	return h
}

func (h *history) perform(client *api.Client, asked call) {
	var answer reply
	var err error
	start := time.Since(h.started)
	switch asked.verb {
	case "read":
		var job *nomad.Job
		if job, _, err = client.Nomad().Jobs().Info(asked.id, nil); err == nil {
			answer.read = entry{job.Meta["value"], *job.Stop}
		}
	case "register":
		asked.value = fmt.Sprint(h.values.Add(1))
		job := h.cluster.job(asked.id, "true")
		job.Meta["value"] = asked.value
		_, err = client.RegisterHeld(context.Background(), &nomad.JobRegisterRequest{Job: job})
	default:
		_, _, err = client.Nomad().Jobs().Deregister(asked.id, asked.verb == "purge", nil)
	}
	end := time.Since(h.started)

	h.mu.Lock()
	defer h.mu.Unlock()
	unreachable, _ := errors.AsType[*api.UnreachableError](api.Cause(err))
	switch {
	case err == nil:
	case api.IsNotFound(err) && asked.verb != "register":
		answer.missing = true
	case asked.verb == "read", unreachable != nil && !unreachable.Sent:
		return
	default:
		answer.unknown, end = true, math.MaxInt64
		h.unknown++
	}
	h.operations = append(h.operations, porcupine.Operation{Input: asked, Output: answer, Call: int64(start), Return: int64(end)})
}

func (h *history) verify() {
	t := h.cluster.t
	assert.Greater(t, len(h.operations), 2*h.unknown)
	for _, operations := range jobModel.Partition(h.operations) {
		if verdict := porcupine.CheckOperationsTimeout(jobModel, operations, time.Minute); verdict != porcupine.Ok {
			t.Errorf("the history of this job is %s:", verdict)
			for _, o := range operations {
				t.Logf("%v to %v: %+v gave %+v", time.Duration(o.Call), time.Duration(o.Return), o.Input, o.Output)
			}
		}
	}
	t.Logf("the history has %d operations, %d of unknown outcome", len(h.operations), h.unknown)
}

func TestTheModelRejectsWhatMustNotHappen(t *testing.T) {
	register := func(value string, answer reply) porcupine.Operation {
		return porcupine.Operation{Input: call{"register", "job", value}, Output: answer}
	}
	read := func(job entry) porcupine.Operation {
		return porcupine.Operation{Input: call{verb: "read", id: "job"}, Output: reply{read: job}}
	}
	stop := func(answer reply) porcupine.Operation {
		return porcupine.Operation{Input: call{verb: "stop", id: "job"}, Output: answer}
	}
	allowed := func(operations ...porcupine.Operation) bool {
		for i := range operations {
			operations[i].Call, operations[i].Return = int64(2*i), int64(2*i+1)
			if operations[i].Output.(reply).unknown {
				operations[i].Return = math.MaxInt64
			}
		}
		return porcupine.CheckOperations(jobModel, operations)
	}
	done, unknown, a, b := reply{}, reply{unknown: true}, entry{value: "a"}, entry{value: "b"}
	assert.True(t, allowed(register("a", done), register("b", unknown), read(a), read(b), stop(done), read(entry{"b", true})))
	assert.False(t, allowed(register("a", done), read(entry{})), "a lost write")
	assert.False(t, allowed(register("a", done), register("b", done), read(a)), "a stale read")
	assert.False(t, allowed(register("a", unknown), read(a), register("b", done), read(a)), "a write applied twice")
	assert.False(t, allowed(register("a", done), stop(reply{missing: true})), "a refusal from an old state")
}
