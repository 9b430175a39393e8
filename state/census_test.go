package state_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func registerForTeam(f *fixture, i int) {
	command := register("default", fmt.Sprint("job", i), 1)
	command.GetRegisterJob().Spec.Meta = state.Pairs(map[string]string{"team": fmt.Sprint("t", i%3)})
	f.must(command)
}

func applyByTeam() *state.Command {
	command := applyQueue("default", "local")
	command.GetApplyQueue().Config.TenantMetaKey = "team"
	return command
}

func TestACensusLeavesTheStateThatCountingInTheFSMDoes(t *testing.T) {
	run := func(enclose, outdate bool) []byte {
		f, command := newFixture(t), applyByTeam()
		for i := range 9 {
			registerForTeam(f, i)
		}
		census := state.NewCensus(command.GetApplyQueue().Config)
		view, cancel := f.Subscribe(census.Observe)
		census.CountAll(view, func() bool { return true })
		f.place("job0")
		f.must(stop("job1", true))
		registerForTeam(f, 11)
		if cancel(); enclose {
			census.Enclose(command.GetApplyQueue(), f.View())
		}
		if outdate {
			registerForTeam(f, 12)
		}
		f.must(command)
		require.EqualValues(t, 4, f.View().Tenant("default", "t2").Queued)
		return f.saved()
	}
	for _, outdate := range []bool{false, true} {
		require.Equal(t, run(false, outdate), run(true, outdate))
	}
}

func TestTheFSMTakesTheWordOfACensusThatStillHolds(t *testing.T) {
	f, command := newFixture(t), applyByTeam()
	registerForTeam(f, 0)
	apply := command.GetApplyQueue()
	apply.Queued, apply.CountedAt = []*state.Amount{{Name: "t0", Count: 7}}, f.View().Header().JobsIndex
	f.must(command)
	require.EqualValues(t, 7, f.View().Tenant("default", "t0").Queued)
}

func TestAQueueIsInUseUntilItsLastJobHasFinishedEvenAfterARestore(t *testing.T) {
	f := newFixture(t)
	deletion := &state.Command{Action: &state.Command_DeleteQueue{DeleteQueue: &state.DeleteQueue{Queue: "default"}}}
	f.must(registerParent("parent"))
	registerForTeam(f, 0)
	require.NoError(t, f.Restore(bytes.NewReader(f.saved())))
	for _, id := range []string{"job0", "parent"} {
		_, err := f.try(deletion)
		require.ErrorContains(t, err, id)
		f.must(stop(id, false))
	}
	f.must(deletion)
}
