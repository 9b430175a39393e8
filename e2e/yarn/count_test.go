//go:build e2e

package yarn_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/yarn/hadoop"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	"github.com/usher/usher/plugins/yarn"
)

const wanted = 50

// The two nodes grant at most ten containers a second, so some are on their way
// at each heartbeat. The restating client is the control: it shows that this
// cluster over-allocates to a client that lets it, and that the counter sees it.
func (c cluster) fiftyTasksGetFiftyContainers(t *testing.T) {
	for range 2 {
		theirs := c.measure(t, c.restate)
		ours := c.measure(t, c.askOnce)
		t.Logf("for %d tasks, usher was allocated %d containers, and a restating client %d", wanted, ours, theirs)
		require.Equal(t, wanted, ours)
		require.Greater(t, theirs, wanted)
	}
}

// BenchmarkFiftyContainers reports usher's time to receive them, over the restating client's.
func BenchmarkFiftyContainers(b *testing.B) {
	c := startCluster(b)
	var ours, theirs time.Duration
	for b.Loop() {
		theirs += c.restate(b)
		ours += c.askOnce(b)
	}
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "time/restating")
}

// measure returns the ResourceManager's count of what it allocated to a client.
func (c cluster) measure(t *testing.T, client func(testing.TB) time.Duration) int {
	allocated := func() int {
		// No condition tells a cached count from a fresh one, but the cache has a known lifetime.
		time.Sleep(hadoop.MetricsLag)
		n, err := c.Metric(t.Context(), "QueueMetrics,q0=root", "AggregateContainersAllocated")
		require.NoError(t, err)
		return n
	}
	before := allocated()
	client(t)
	return allocated() - before
}

func (c cluster) restate(t testing.TB) time.Duration {
	took, err := time.ParseDuration(strings.TrimSpace(c.probe(t, "restate", c.ClientAddress, c.SchedulerAddress, strconv.Itoa(wanted))))
	require.NoError(t, err)
	return took
}

func (c cluster) askOnce(t testing.TB) time.Duration {
	watch := &stopwatch{Allocator: yarn.New(), bound: map[string]bool{}}
	engine := c.engine(c.settings())
	engine.New = func() allocator.Allocator { return watch }
	rig := conformance.NewRig(t, engine)
	rig.Lead()
	defer rig.Crash()

	var allocations []*allocator.Allocation
	for range wanted {
		allocations = append(allocations, rig.Place(shell("exit 0")))
	}
	began := time.Now()
	rig.Start(allocations...)
	for _, allocation := range allocations {
		rig.Await(allocation.Id, succeeded)
	}
	watch.mu.Lock()
	defer watch.mu.Unlock()
	require.Len(t, watch.bound, wanted)
	return watch.last.Sub(began)
}

// stopwatch notes when an allocator last reported that an allocation got a container.
type stopwatch struct {
	allocator.Allocator
	mu    sync.Mutex
	bound map[string]bool
	last  time.Time
}

func (s *stopwatch) Run(ctx context.Context, session allocator.Session) error {
	commit := session.Report
	session.Report = func(ctx context.Context, report *allocator.Report) error {
		s.mu.Lock()
		for _, status := range report.Statuses {
			if status.Details["container"] != "" && !s.bound[status.AllocationId] {
				s.bound[status.AllocationId], s.last = true, time.Now()
			}
		}
		s.mu.Unlock()
		return commit(ctx, report)
	}
	return s.Allocator.Run(ctx, session)
}
