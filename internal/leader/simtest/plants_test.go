package simtest

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// A plant is a fault that usher could not survive, put there for the checker to find.
type plant string

const (
	acksEarly         plant = "raft acknowledges before it commits"
	overstatesNodes   plant = "the allocator overstates its nodes"
	appliesByOwnClock plant = "a store reads the clock"
	misreadsClock     plant = "a new leader scores for another instant"
	forgetsClaims     plant = "the engine forgets its claims"
	ignoresHandover   plant = "the allocator ignores its handover"
	hidesFinishTimes  plant = "a task is charged until it is reported"
	dropsQuotas       plant = "the state is not told of quotas"
	dropsMinRuntime   plant = "the state is not told of min_runtime"
	dropsStages       plant = "the state is not told of stages"
	dropsRetries      plant = "a failed task is never tried again"
)

func TestEachPlantedFaultIsFound(t *testing.T) {
	for planted, want := range map[plant]breach{
		acksEarly:         jobLost,
		overstatesNodes:   overNode,
		appliesByOwnClock: storesDiffer,
		misreadsClock:     wrongOrder,
		forgetsClaims:     startedTwice,
		ignoresHandover:   stuck,
		hidesFinishTimes:  wrongLedger,
		dropsQuotas:       overCap,
		dropsMinRuntime:   evictedEarly,
		dropsStages:       outOfOrder,
		dropsRetries:      wrongOutcome,
	} {
		t.Run(string(planted), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(1000) {
				if simulate(t, seed, usualJobs, planted).breach == want {
					t.Logf("found by seed %d", seed)
					return
				}
			}
			t.Errorf("no seed showed that %s", want)
		})
	}
}

// tamper changes a command on its way into the log.
func (s *simulation) tamper(e entry) entry {
	if s.planted == "" || e.data == nil {
		return e
	}
	command := decode(e.data)
	switch queue := command.GetApplyQueue().GetConfig(); s.planted {
	case dropsQuotas:
		for _, policy := range queue.GetTenants() {
			policy.Quota = nil
		}
	case dropsMinRuntime:
		if queue != nil {
			queue.Preemption.MinRuntimeMs = 0
		}
	case dropsStages:
		for _, group := range command.GetRegisterJob().GetSpec().GetGroups() {
			group.After = nil
		}
	case dropsRetries:
		for _, group := range command.GetRegisterJob().GetSpec().GetGroups() {
			group.Restart = nil
		}
	}
	e.data = encode(command)
	return e
}

func restamp(batch []*raft.Log) {
	for _, entry := range batch {
		if entry.Type == raft.LogCommand {
			command := decode(entry.Data)
			command.IssueTime = time.Now().UnixNano()
			entry.Data = encode(command)
		}
	}
}
