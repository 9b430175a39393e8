package virtual

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

const (
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	lost      = allocator.State_STATE_LOST
	withdrawn = allocator.State_STATE_WITHDRAWN
)

var twoNodes = sim.Config{
	Hardware:      sim.Hardware{Nodes: 2, NodeMB: 4096, NodeVcores: 4, MinimumMB: 1024},
	GrantInterval: 50 * time.Millisecond,
}

func lead(config sim.Config) *usher {
	u := newUsher(config)
	u.elect()
	u.Run(5 * time.Second)
	return u
}

func (u *usher) failOver(gap time.Duration) {
	u.leader.Kill()
	u.Run(gap)
	u.elect()
}

func (u *usher) await(t *testing.T, j *job, state allocator.State) {
	t.Helper()
	u.RunUntil(time.Hour, func() bool { return j.outcomes > 0 || j.status.GetState() == state })
	require.Equal(t, state, j.status.GetState(), "%v", j.status)
}

func (u *usher) run(t *testing.T, duration time.Duration) *job {
	j := &job{id: strconv.Itoa(len(u.jobs)), duration: duration}
	u.start(j)
	u.await(t, j, running)
	return j
}

// tamper changes the responses of one type on their way back.
func tamper[R proto.Message](u *usher, change func(R)) {
	deliver := u.Deliver
	u.Deliver = func(call protocol.Call) (proto.Message, error) {
		response, err := deliver(call)
		if r, ok := response.(R); ok {
			change(r)
		}
		return response, err
	}
}

func TestSlowLaunchesDelayNeitherHeartbeatsNorOtherTasks(t *testing.T) {
	u := lead(twoNodes)
	var last time.Time
	var longest time.Duration
	slow := 0
	u.Fate = func(call protocol.Call) (fate sim.Fate) {
		switch request := call.Request.(type) {
		case *protocol.AllocateRequest:
			if !last.IsZero() {
				longest = max(longest, u.Now.Sub(last))
			}
			last = u.Now
		case *protocol.StartRequest:
			if request.Starts[0].Context.Command[0] != "quick" {
				fate.There = 30 * time.Second
				slow++
			}
		}
		return fate
	}
	quick := &job{id: "quick"}
	u.start(&job{id: "1"}, &job{id: "2"}, &job{id: "3"}, quick)
	u.await(t, quick, succeeded)
	require.Less(t, u.Now.Sub(quick.orderedAt), time.Second)

	require.True(t, u.RunUntil(time.Minute, u.finished))
	require.Equal(t, 3, slow)
	require.Len(t, u.grants, 4)
	require.InDelta(t, time.Second, longest, float64(5*time.Millisecond))
	require.Equal(t, []float64{4, 4, 0, 0}, []float64{
		u.metrics["containers_asked"], u.metrics["containers_granted"], u.metrics["containers_excess"], u.metrics["containers_released"],
	})
}

func TestThePoolIsTheHeadroomPlusWhatWeHold(t *testing.T) {
	u := lead(twoNodes)
	require.EqualValues(t, 8192, u.pool.Total.MemoryMb)
	require.EqualValues(t, 4096, u.pool.Largest.MemoryMb)
	require.EqualValues(t, 4096, u.pool.Available.MemoryMb, "with no headroom told yet, there is room for one container")

	u.run(t, time.Hour)
	require.EqualValues(t, 8192, u.pool.Available.MemoryMb)
	tamper(u, func(r *protocol.AllocateResponse) { r.Headroom.MemoryMb -= 2048 })
	u.Run(2 * time.Second)
	require.EqualValues(t, 6144, u.pool.Available.MemoryMb)

	u.Cluster.FailNode(0)
	require.True(t, u.RunUntil(time.Minute, func() bool { return u.pool.Total.MemoryMb == 4096 }))
	require.True(t, u.RunUntil(time.Minute, func() bool { return u.pool.Total.MemoryMb == 8192 }))
}

func TestOnlyAFullClusterOrAnIdleQueueIsAskedBeyondTheHeadroom(t *testing.T) {
	shared := twoNodes
	shared.OthersMB = 2560
	u := lead(shared)
	available := func(after time.Duration) int64 {
		u.Run(after)
		return u.pool.Available.MemoryMb
	}
	first := u.run(t, 24*time.Hour)
	require.EqualValues(t, 3072, available(time.Hour))
	second := u.run(t, 24*time.Hour)
	require.EqualValues(t, 3072, available(9*time.Minute))
	require.EqualValues(t, 4096, available(2*time.Minute), "the cluster has long been full")
	u.stop(first)
	require.EqualValues(t, 3072, available(5*time.Second))
	u.stop(second)
	require.EqualValues(t, 4096, available(5*time.Second))
}

func TestTokensRollOver(t *testing.T) {
	config := twoNodes
	config.Expiry, config.KeyLife = 10*time.Second, 31*time.Second
	u := lead(config)
	j := u.run(t, 5*time.Minute)
	for range 10 {
		u.Run(23 * time.Second)
		u.failOver(time.Second)
	}
	u.await(t, j, succeeded)
	require.Len(t, u.Cluster.Applications, 1)
}

func TestAnOutageLongerThanTheExpiryLosesTasksAndThenCarriesOn(t *testing.T) {
	u := lead(twoNodes)
	j := u.run(t, time.Hour)
	u.failOver(11 * time.Minute)
	u.await(t, j, lost)
	require.Contains(t, j.status.Message, "timed out")
	u.await(t, u.run(t, time.Second), succeeded)
}

func TestATimeLimitOutlivesALeaderThatCouldNotCommitTheStart(t *testing.T) {
	u := lead(twoNodes)
	j := &job{id: "1", duration: time.Hour, limit: time.Second}
	u.start(j)
	u.RunUntil(time.Minute, func() bool { return j.status != nil })
	u.latency = func() time.Duration { return time.Hour }
	u.Run(5 * time.Second)
	u.latency = func() time.Duration { return time.Millisecond }
	u.failOver(time.Second)
	u.await(t, j, allocator.State_STATE_TIMED_OUT)
}

func TestARestoreWithoutClaimsEndsWhatTheSnapshotDoesNotKnow(t *testing.T) {
	u := lead(twoNodes)
	kept := u.run(t, 2*time.Minute)
	snapshot := u.checkpoint
	u.run(t, time.Hour)
	u.start(&job{id: "waiting", memoryMB: 4096}) // Neither node is empty.
	u.Run(time.Second)

	u.checkpoint, u.jobs, u.epoch = snapshot, u.jobs[:1], 1
	u.failOver(time.Second)
	u.await(t, u.run(t, time.Second), succeeded)
	u.await(t, kept, succeeded)
	require.True(t, u.RunUntil(time.Minute, u.idle))
	require.EqualValues(t, 1, u.metrics["containers_excess"], "the forgotten ask is granted, and that is counted")
}

func TestARestoreMeetsTheClaims(t *testing.T) {
	u := lead(twoNodes)
	snapshot := u.checkpoint
	ended, ending, going, unwanted := u.run(t, time.Second), u.run(t, 30*time.Second), u.run(t, 5*time.Minute), u.run(t, 100*time.Hour)
	u.await(t, ended, succeeded)
	u.recalled = map[string]*allocator.Status{}
	for _, j := range u.jobs {
		u.recalled[j.id], j.status, j.outcomes = j.status, nil, 0
	}

	u.checkpoint, u.jobs, u.epoch = snapshot, nil, 1
	u.failOver(time.Second)
	u.Run(2 * time.Minute)
	u.start(ended, ending, going)
	u.await(t, going, running)
	for _, j := range u.jobs {
		u.await(t, j, succeeded)
	}
	require.Len(t, u.grants, 4)

	require.False(t, u.RunUntil(30*time.Minute, u.idle), "the last may yet be placed again")
	require.True(t, u.RunUntil(30*time.Minute, u.idle))
	require.Nil(t, unwanted.status)
}

func TestARestoreToADeadTokenStartsANewApplication(t *testing.T) {
	config := twoNodes
	config.KeyLife = time.Hour
	u := lead(config)
	snapshot := u.checkpoint
	u.Run(2 * time.Hour)
	u.checkpoint, u.epoch = snapshot, 1
	u.failOver(time.Second)
	u.await(t, u.run(t, time.Second), succeeded)
	require.Equal(t, protocol.ApplicationReport_STATE_KILLED, u.Cluster.Applications[0].State)
}

func TestAHadoopWithoutRequestIDsIsRefused(t *testing.T) {
	u := lead(twoNodes)
	tamper(u, func(r *protocol.AllocateResponse) {
		for _, container := range r.Granted {
			container.RequestId = 0
		}
	})
	j := &job{id: "1"}
	u.start(j)
	u.await(t, j, withdrawn)
	u.Run(time.Minute)
	require.Contains(t, u.outage, "needs Hadoop 2.9 or later")
	require.True(t, u.idle())
	require.Empty(t, u.grants[0].Task)
}

func TestAnUnknownQueueIsNamedAndNotHammered(t *testing.T) {
	u := newUsher(twoNodes)
	u.config.Queue = "nope"
	u.elect()
	u.Run(time.Minute)
	require.Regexp(t, `^YARN queue "nope" refused .*unknown queue`, u.outage)
	require.Nil(t, u.pool)
	require.LessOrEqual(t, len(u.Cluster.Applications), 6)
}

func TestAnUnreachableManagerIsAnOutageThatPasses(t *testing.T) {
	u := lead(twoNodes)
	j := u.run(t, 10*time.Second)
	u.Cluster.Down = true
	waiting := &job{id: "waiting", timeout: 5 * time.Second}
	u.start(waiting)
	u.await(t, waiting, withdrawn)
	require.Contains(t, u.outage, "cannot connect")
	require.Equal(t, u.outage, waiting.status.Message)

	u.Cluster.Down = false
	u.await(t, j, succeeded)
	require.Empty(t, u.outage)
}

func TestAnAskThatYARNRefusesBlocksNoOther(t *testing.T) {
	u := lead(twoNodes)
	u.Cluster.Config.NodeMB = 2048 // The maximum shrinks after we have registered.
	first, second := &job{id: "first", memoryMB: 4096}, &job{id: "second", memoryMB: 4096}
	u.start(first)
	u.await(t, first, withdrawn)
	require.Contains(t, first.status.Message, "memory:4096")

	u.await(t, u.run(t, time.Second), succeeded)
	require.EqualValues(t, 2048, u.pool.Largest.MemoryMb)
	u.start(second)
	u.await(t, second, withdrawn)
	require.Contains(t, second.status.Message, `needs 4096 MB and 1 vcores, and the largest container in YARN queue "default" has 2048 MB`)
}

func TestExitStatuses(t *testing.T) {
	for exit, want := range map[int32]allocator.State{
		0: succeeded, 1: failed, 137: failed, -103: failed, -104: failed, -109: failed,
		-1: lost, -1000: lost, -100: lost, -101: lost, -102: lost, -105: lost, -106: lost, -107: lost, -108: lost,
	} {
		u := lead(twoNodes)
		tamper(u, func(r *protocol.AllocateResponse) {
			for _, status := range r.Completed {
				status.ExitStatus, status.Diagnostics = &exit, "what\nYARN \x1bsaid"
			}
		})
		j := u.run(t, time.Second)
		u.await(t, j, want)
		require.Equal(t, "what YARN said", j.status.Details[appmaster.DetailDiagnostics])
	}
}

func TestAWarningOfPreemptionIsShownAndTheTaskRunsOn(t *testing.T) {
	u := lead(twoNodes)
	j := u.run(t, time.Minute)
	tamper(u, func(r *protocol.AllocateResponse) {
		marked := []*protocol.ContainerReport{{Id: &protocol.ContainerID{Id: u.grants[0].ID}}}
		r.Preemption = &protocol.Preemption{Negotiable: &protocol.Preemption_Negotiable{Containers: marked}}
	})
	u.Run(5 * time.Second)
	require.Contains(t, j.status.Message, "preempt")
	u.await(t, j, succeeded)
}

func TestCommitsStaySmallWithManyTasks(t *testing.T) {
	u := lead(sim.Config{Hardware: sim.Hardware{Nodes: 5000, NodeMB: 4096, NodeVcores: 4, MinimumMB: 1024}})
	largest := 0
	u.onCommit = func(report *allocator.Report) {
		largest = max(largest, proto.Size(report))
		require.Less(t, len(report.Checkpoint), 250)
	}
	jobs := make([]*job, 10_000)
	for i := range jobs {
		jobs[i] = &job{id: strconv.Itoa(i), duration: 10 * time.Second}
	}
	u.start(jobs...)
	u.Run(5 * time.Second)
	u.failOver(time.Second)
	require.True(t, u.RunUntil(time.Minute, u.finished))
	require.Len(t, u.grants, len(jobs))
	require.Less(t, largest, 256<<10)
}
