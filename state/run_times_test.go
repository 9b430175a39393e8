package state

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func teach(t *testing.T, teach func(run func(owner string, work uint64, ran int64) *Job, tx *transaction)) {
	store := NewStore(nil)
	store.Batch(func(batch Batch) {
		_, err := batch.Apply(1, &Command{Format: Format, Action: &Command_ApplyQueue{ApplyQueue: &ApplyQueue{Config: &QueueConfig{Name: "q", HalfLifeMs: 1}}}})
		require.NoError(t, err)
		teach(func(owner string, work uint64, ran int64) *Job {
			job := &Job{Namespace: "n", Owner: &Owner{Name: owner}, Work: work, Spec: &Spec{Queue: "q", Groups: []*Group{{Name: "g", TimeLimitMs: 1e9}}}}
			placedAt := batch.tx.now()
			batch.tx.header.AppliedAt += ran
			batch.tx.learn(job, &Allocation{Queue: "q", Group: "g", PlacedAt: placedAt, Status: &Status{State: Allocation_SUCCEEDED}})
			return job
		}, batch.tx)
	})
}

func TestTheKindsThatRanLongestAgoAreForgotten(t *testing.T) {
	teach(t, func(run func(string, uint64, int64) *Job, tx *transaction) {
		first := run("ada", 1, 5)
		var last *Job
		for work := range uint64(200) {
			last = run("ada", 2+work, 1000)
		}
		require.Len(t, slices.Collect(tx.RunTimes("q"))[0].Kinds, maxKinds)
		require.Equal(t, Expectation{1000, []int64{1000}, RunTimes_WORK_SIZE_LIMIT}, tx.Expectation(last, 0))
		require.Equal(t, Expectation{1000, []int64{1000, 1000}, RunTimes_SIZE_LIMIT}, tx.Expectation(first, 0))
	})
}

func TestTheOwnersWhoRanLongestAgoAreForgotten(t *testing.T) {
	teach(t, func(run func(string, uint64, int64) *Job, tx *transaction) {
		first := run("first", 1, 5)
		var last *Job
		for i := range maxRunTimeRows + 500 {
			last = run(fmt.Sprint(i), 1, 5)
		}
		require.LessOrEqual(t, len(slices.Collect(tx.RunTimes("q"))), maxRunTimeRows)
		require.Empty(t, tx.Expectation(first, 0).Runs)
		require.NotEmpty(t, tx.Expectation(last, 0).Runs)
	})
}

func TestLooseKindsChangeSeldomWhileManyJobsWait(t *testing.T) {
	teach(t, func(run func(string, uint64, int64) *Job, tx *transaction) {
		tx.countQueued("q", "n", 100*waitingPerSample)
		other := copyOf(run("ada", 1, 1))
		other.Work = 2
		seen := map[int64]bool{}
		for i := range int64(1000) {
			job := run("ada", 1, 10+i)
			require.Equal(t, 10+i, tx.Expectation(job, 0).Runs[0], "the closest kind learns from every run")
			seen[tx.Expectation(other, 0).RunMs] = true
		}
		require.Len(t, seen, 11)
	})
}

func TestAFailureNeverLowersAnExpectation(t *testing.T) {
	teach(t, func(run func(string, uint64, int64) *Job, tx *transaction) {
		run("ada", 1, 10_000)
		job := run("ada", 1, 100)
		run("ada", 2, 90_000)
		other := copyOf(run("ada", 2, 90_000))
		other.Work = 3
		require.EqualValues(t, 1000, tx.Expectation(job, 0).RunMs)

		tx.learn(job, &Allocation{Queue: "q", Group: "g", StartedAt: tx.now() - 1600, Status: &Status{State: Allocation_FAILED}})
		require.EqualValues(t, 4000, tx.Expectation(job, 0).RunMs)
		require.EqualValues(t, 90_000, tx.Expectation(other, 0).RunMs, "a looser kind expects more already")
	})
}

func TestATimeoutLowersNoExpectationOfJobsWithOtherLimits(t *testing.T) {
	teach(t, func(run func(string, uint64, int64) *Job, tx *transaction) {
		run("ada", 1, 90_000)
		long := run("ada", 1, 90_000)
		trial := copyOf(long)
		trial.Spec = &Spec{Queue: "q", Groups: []*Group{{Name: "g", TimeLimitMs: 100}}}
		tx.learn(trial, &Allocation{Queue: "q", Group: "g", PlacedAt: tx.now() - 100, Status: &Status{State: Allocation_TIMED_OUT}})
		require.EqualValues(t, 100, tx.runTimesOf(tx.Queue("q").Config, trial).Kinds[0].RunMs[0])

		longer := copyOf(long)
		longer.Spec = &Spec{Queue: "q", Groups: []*Group{{Name: "g", TimeLimitMs: 2e9}}}
		require.EqualValues(t, 90_000, tx.Expectation(longer, 0).RunMs)
	})
}

func TestTheEnginesTimesOutrankALateReport(t *testing.T) {
	tasks := []*Status_Task{{StartTime: 5e9, FinishTime: 6e9}, {StartTime: 6e9, FinishTime: 8e9}, {}}
	require.EqualValues(t, 3000, (&Allocation{PlacedAt: 1, Status: &Status{State: Allocation_SUCCEEDED, Tasks: tasks}}).ranFor(60_000))
	require.Zero(t, (&Allocation{PlacedAt: 1, Status: &Status{State: Allocation_FAILED}}).ranFor(60_000), "it never started")
}
