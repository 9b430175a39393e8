package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// standby is a second scheduler of a world, which follows the state and never plans.
type standby struct {
	*scheduler.Scheduler
	// proposed is the body of the config that it was built on, or "" for a follower's.
	proposed string
	unseen   []state.Changes
	cancel   func()
}

func (w *world) standBy(proposed string) *standby {
	b := &standby{proposed: proposed}
	var view *state.View
	view, b.cancel = w.store.Subscribe(func(changes *state.Changes) { b.unseen = append(b.unseen, *changes) })
	row := view.Queue(queueName)
	if proposed != "" {
		row = &state.Queue{Config: parseQueue(w.t, proposed)}
	}
	b.Scheduler = scheduler.New(view, row, w.now)
	return b
}

// catchUp gives every commit the latest view, as a server's standby does. It passes over nil.
func (b *standby) catchUp(w *world) {
	if b == nil {
		return
	}
	for _, changes := range b.unseen {
		if changes.View = w.store.View(); b.proposed != "" {
			changes.Queues = nil
		}
		b.Observe(&changes, w.now)
	}
	b.unseen = nil
	score(b.Scheduler, w.now, w.answer)
	b.StandBy(w.now)
}

// reconfigure applies a config at once, or has a successor stand by under it until the next call applies that instead.
func (w *world) reconfigure(random *rand.Rand, body string) {
	switch {
	case w.successor != nil:
		w.changeOver()
	case random.IntN(2) == 0:
		w.successor = w.standBy(body)
	default:
		w.configure(body)
	}
}

func (w *world) changeOver() {
	w.catchUp()
	b := w.successor
	b.catchUp(w)
	b.cancel()
	w.successor = nil
	w.scheduler.Adopt(b.Scheduler)
	w.configure(b.proposed)
}

// replaceLeader has the follower take over, if there is one, and else starts one after a cold failover.
func (w *world) replaceLeader() {
	b := w.follower
	if b == nil {
		w.failOver()
		w.follower = w.standBy("")
		return
	}
	b.catchUp(w)
	b.cancel()
	b.TakeOver()
	w.scheduler, w.unseen, w.follower = b.Scheduler, nil, nil
	w.reportNodes()
}

func TestAFollowerTakesOverWithTheNaiveOrder(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, random *rand.Rand) {
		w := newWorld(t, randomWeights(random), nodeOf("n", 6000, 6000))
		w.custom = answerWave
		for range 10 {
			w.replaceLeader()
			for range 30 {
				disturb(w, random)
				w.decide()
			}
			w.replaceLeader()
			requireNaiveListing(w)
		}
	})
}

func TestAFollowerTakesUpTheTurnsThatTheLeaderLeft(t *testing.T) {
	w := newWorld(t, `overdue_after = "1m"`, nodeOf("a", 1000, 0), nodeOf("b", 1000, 0))
	w.follower = w.standBy("")
	submit := func(id string, priority, count int32) {
		w.must(register(id, specOf("t", priority, &state.Group{Name: "main", Count: count, CpuMhz: 1000})))
	}
	submit("old", 10, 3)
	w.now += hour
	w.decide()
	w.end(liveAllocations(w.store.View())[0].Id, state.Allocation_SUCCEEDED)
	submit("older", 10, 2)
	w.now += hour
	submit("kept", 50, 1)
	w.decide()
	require.Equal(t, "kept", w.scheduler.Head(w.now).Id)

	submit("better", 90, 1)
	w.replaceLeader()
	w.catchUp()
	require.Equal(t, "kept", w.scheduler.Head(w.now).Id)
}

func TestASuccessorKeepsTheCurvesOfAWeightThatIsDown(t *testing.T) {
	w := newWorld(t, formula)
	flood(w, 50, smallJob)
	w.now += hour
	inForce := w.snapshot()
	w.down = map[string]bool{"age": true, "usage": true}
	w.successor = w.standBy("tenant_by = \"meta.team\"\nweight \"size\" { weight = -5 }\nweight \"usage\" { weight = 10 }\nweight \"age\" { weight = 10 }")
	w.successor.catchUp(w)
	w.successor.Inherit(inForce)
	w.changeOver()
	requireNaiveListing(w)
}

func TestOnlyAConfigThatReordersCostsAnythingForEachJob(t *testing.T) {
	const tenants = "tenant \"t0\" {}\ntenant \"t1\" { max_priority = 40 }\n"
	for body, reorders := range map[string]bool{
		formula + tenants + `backfill = "off"`:                                            false,
		formula + tenants + `half_life = "1h"`:                                            false,
		formula + "tenant \"d\" {\nshares = 3\nmax_running = 5\n" + tenants + "}":         false,
		formula + "tenant \"d\" {\nmax_priority = 45\n" + tenants + "}":                   true,
		formula + `tenant "t0" {}`:                                                        true,
		formula + tenants + `max_priority = 45`:                                           true,
		formula + tenants + `max_time_limit = "1m"`:                                       true,
		formula + tenants + `default_time_limit = "1m"`:                                   true,
		formula + tenants + `learn_run_times = true`:                                      true,
		formula + tenants + `preemption {}`:                                               true,
		formula + tenants + `weight "runtime" { weight = 1 }`:                             true,
		fmt.Sprint(`tenant_by = "namespace"`, formula[len(`tenant_by = "meta.team"`)+2:]): true,
	} {
		assert.Equal(t, reorders, broker.Reorders(parseQueue(t, formula+tenants), parseQueue(t, body)), body)
	}
	cost := func(jobs int) float64 {
		w := newWorld(t, formula)
		flood(w, jobs, smallJob)
		w.snapshot() // Any card that changes from now on has its page copied.
		w.configure(formula + `tenant "t0" { shares = 2 }`)
		return bytesAllocated(func() { w.scheduler.Observe(w.unseen[0], w.now) })
	}
	assert.InEpsilon(t, cost(500), cost(5000), 0.1, "bytes allocated for other shares")
}
