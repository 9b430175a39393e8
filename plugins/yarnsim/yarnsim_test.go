package yarnsim

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

func engine(t testing.TB, config string) conformance.Engine {
	var mu sync.Mutex
	starts := map[string]int{}
	return conformance.Engine{
		New: func() allocator.Allocator {
			return &yarnsim{onLaunch: func(context *protocol.LaunchContext) {
				mu.Lock()
				defer mu.Unlock()
				starts[context.Command[0]]++
			}}
		},
		Config: fmt.Sprintf("work_dir = %q\n%s", t.TempDir(), config),
		Task: func(b conformance.Behavior) *nomad.Task {
			return task(b.Lasts.String(), strconv.Itoa(b.ExitCode))
		},
		Starts: func(id string) int {
			mu.Lock()
			defer mu.Unlock()
			return starts[id]
		},
	}
}

func task(duration, exitCode string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "raw_exec", Meta: map[string]string{durationKey: duration, exitCodeKey: exitCode}}
}

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Engine {
		t.Parallel()
		return engine(t, "node_gpus = 2")
	})
}

func TestConformanceOnABadNetwork(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Engine {
		t.Parallel()
		return engine(t, "lost_replies = 0.05\ngrant_delay = \"20ms\"\nslow_launches = 0.3\nlaunch_delay = \"50ms\"")
	})
}

func place(r *conformance.Rig, n int, duration string) []*allocator.Allocation {
	allocations := make([]*allocator.Allocation, n)
	for i := range allocations {
		allocations[i] = r.Place(task(duration, ""))
	}
	return allocations
}

func TestThousandsOfTasksOnThousandsOfNodesOutliveALeader(t *testing.T) {
	t.Parallel()
	e := engine(t, "nodes = 5000")
	r := conformance.NewRig(t, e)
	r.Lead()
	require.EqualValues(t, 5000*16384, r.Nodes()[0].Total.MemoryMb)
	require.EqualValues(t, 8000, r.Nodes()[0].Largest.CpuMhz)

	allocations := place(r, 3000, "300ms")
	r.Start(allocations...)
	require.Eventually(t, func() bool { return e.Starts(allocations[0].Id) > 0 }, time.Minute, time.Millisecond)
	r.Lead()
	for _, allocation := range allocations {
		r.Await(allocation.Id, allocator.State_STATE_SUCCEEDED)
		require.Equal(t, 1, e.Starts(allocation.Id))
	}
}

func TestFaultsFromTheConfigReachTasks(t *testing.T) {
	for _, test := range []struct {
		config string
		state  allocator.State
		says   string
	}{
		{`failed_launches = 1`, allocator.State_STATE_WITHDRAWN, "refused the container"},
		{`node_loss_every = "1s"`, 0, "node1.invalid:8041|lost. node"},
		{`preemption_every = "1s"`, 0, "preempted"},
	} {
		t.Run(test.config, func(t *testing.T) {
			t.Parallel()
			r := conformance.NewRig(t, engine(t, "nodes = 1\n"+test.config))
			r.Lead()
			allocation := r.Place(task("1h", ""))
			r.Start(allocation)
			status := r.Outcome(allocation.Id)
			require.Regexp(t, test.says, status.Message)
			// Whether it had started by then is a matter of timing.
			require.Contains(t, []allocator.State{allocator.State_STATE_LOST, allocator.State_STATE_WITHDRAWN}, status.State)
			if test.state != 0 {
				require.Equal(t, test.state, status.State)
			}
		})
	}
}

func TestAVictimHasItsGraceAcrossALeader(t *testing.T) {
	for _, c := range []struct{ shutdown, grace time.Duration }{{time.Second, time.Hour}, {time.Hour, time.Second}} {
		t.Run(c.shutdown.String(), func(t *testing.T) {
			t.Parallel()
			r := conformance.NewRig(t, engine(t, fmt.Sprintf("shutdown_time = %q", c.shutdown)))
			r.Lead()
			victim := r.Place(task("1h", ""))
			r.Start(victim)
			r.Await(victim.Id, allocator.State_STATE_RUNNING)
			ordered := time.Now()
			r.Preempt(victim.Id, c.grace)
			r.Lead()
			r.Await(victim.Id, allocator.State_STATE_STOPPED)
			require.GreaterOrEqual(t, time.Since(ordered), time.Second)
		})
	}
}

func TestBadMetaFailsTheTaskByName(t *testing.T) {
	t.Parallel()
	r := conformance.NewRig(t, engine(t, ""))
	r.Lead()
	slow, odd := r.Place(task("90", "")), r.Place(task("1ms", "256"))
	r.Start(slow, odd)
	require.Contains(t, r.Await(slow.Id, allocator.State_STATE_FAILED).Message, `usher_sim_duration is "90"`)
	require.Contains(t, r.Await(odd.Id, allocator.State_STATE_FAILED).Message, `usher_sim_exit_code is "256"`)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for attribute, value := range map[string]string{
		"nodes": "0", "node_cpu": "99", "node_memory": "127", "work_dir": `"here"`, "mhz_per_vcore": "0", "minimum_memory": "-1",
		"heartbeat_interval": `"0s"`, "lost_replies": "1.5", "restart_every": `"1ms"`, "grant_delay": `"2h"`, "others_memory": "16385",
	} {
		_, err := new(yarnsim).Configure(t.Context(), base.Config{File: "usher.hcl", Line: 7, Body: []byte("\n" + attribute + " = " + value)})
		require.ErrorContains(t, err, "usher.hcl:8")
		require.ErrorContains(t, err, "Invalid "+attribute)
	}
}

// BenchmarkShortTasks runs tasks of no duration, 1,000 at a time, with commits that cost nothing.
func BenchmarkShortTasks(b *testing.B) {
	r := conformance.NewRig(b, engine(b, "nodes = 5000"))
	r.Lead()
	for b.Loop() {
		b.StopTimer()
		allocations := place(r, 1000, "0s")
		b.StartTimer()
		r.Start(allocations...)
		for _, allocation := range allocations {
			r.Await(allocation.Id, allocator.State_STATE_SUCCEEDED)
		}
	}
	b.ReportMetric(float64(1000*b.N)/b.Elapsed().Seconds(), "tasks/s")
}

func TestGPUsAndCores(t *testing.T) {
	t.Parallel()
	r := conformance.NewRig(t, engine(t, "nodes = 3\nnode_gpus = 4"))
	r.Lead()
	pool := r.Nodes()[0]
	require.Equal(t, "nvidia/gpu", pool.Devices[0].Name)
	require.Equal(t, []int64{12, 4, 1000}, []int64{pool.Devices[0].Count, pool.Largest.Devices["gpu"], pool.CoreMhz})
	run := func(gpus uint64) string {
		task := task("1h", "")
		task.Resources = &nomad.Resources{Cores: new(2), Devices: []*nomad.RequestedDevice{{Name: "gpu", Count: &gpus}}}
		allocation := r.Place(task)
		r.Start(allocation)
		return allocation.Id
	}
	nodes := map[string]bool{}
	for _, id := range []string{run(3), run(3), run(3)} {
		nodes[r.Await(id, allocator.State_STATE_RUNNING).Details["node"]] = true
	}
	require.Len(t, nodes, 3)
	require.Regexp(t, "needs .* and 5 GPUs, .* has .* and 4 GPUs", r.Await(run(5), allocator.State_STATE_WITHDRAWN).Message)
}
