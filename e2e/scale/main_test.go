//go:build e2e

// Package scale floods real servers, and prints each figure beside its baseline
// from the same run:
//
//	go test -tags e2e ./e2e/scale -run '^$' -bench Scale -benchtime 1x -timeout 40m
//
// A lone server is filled once, job by job, and every part uses that fill.
package scale

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
)

var allParts = []string{"idle", "cluster", "restart", "drain"}

var (
	jobsFlag    = flag.Int("jobs", 1_000_000, "how many jobs wait")
	partsFlag   = flag.String("parts", strings.Join(allParts, ","), "what to measure after the fill")
	historyFlag = flag.Int("history", 10_000, "the servers' history_max_jobs: records outlive collection by design")
	nomadFlag   = flag.Float64("nomad-kb", 0, "Nomad's resident memory for a waiting job on this machine, which make bench passes on; without it, memory gets no verdict")
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == enginePlugin {
		allocator.Serve(new(engine))
	}
	testbinary.Main(m)
}

// sizes says how large a run is.
type sizes struct {
	// few is the length of the queue at which baselines are taken.
	jobs, few, burst int
	nodes, tenants   int
	history          int
	// rounds is how often each baseline and each failover is repeated.
	rounds int
	// idle is the least time over which an idle server is watched, and settle the most that one gets to give back what it took.
	idle, settle time.Duration
	// These hold further lines for the servers' blocks of the same names.
	server, limits string
}

func BenchmarkScale(b *testing.B) {
	parts := strings.FieldsFunc(*partsFlag, func(r rune) bool { return r == ',' })
	require.Subset(b, allParts, parts, "-parts")
	require.GreaterOrEqual(b, *jobsFlag, 20_000, "-jobs")
	for b.Loop() {
		measure(b, parts, sizes{
			jobs: *jobsFlag, few: 10_000, burst: min(180_000, *jobsFlag), nodes: 5000, tenants: 1000, history: *historyFlag, rounds: 5,
			// Go's runtime collects garbage every two minutes unless it is stopped, so a shorter watch could flatter.
			idle: 130 * time.Second, settle: 75 * time.Second,
		}).print(os.Stdout)
	}
}

// At this size times mean nothing, so only the counts are held to their targets.
func TestEveryFigureCanBeTaken(t *testing.T) {
	figures := measure(t, allParts, sizes{
		jobs: 1200, few: 200, burst: 300, nodes: 20, tenants: 10, history: 100, rounds: 1, idle: time.Second,
		server: "snapshot_interval = \"200ms\"\nsnapshot_threshold = 100\nheartbeat_timeout = \"5s\"",
	})
	figures.print(t.Output())
	for _, f := range figures {
		assert.True(t, f.met || f.unit != count || f.target == "", f.name)
	}
}

// run is one pass of the benchmark.
type run struct {
	sizes
	t       testing.TB
	began   time.Time
	figures figures
	// submitted numbers the jobs, whose IDs and specs all differ.
	submitted int
}

func measure(t testing.TB, parts []string, size sizes) figures {
	r := &run{sizes: size, t: t, began: time.Now()}
	wanted := func(part string) bool { return slices.Contains(parts, part) }
	lone := r.startServers(1)[0]
	r.say("profiles: go tool pprof %s/v1/agent/pprof/profile", lone.Address())
	start := r.baselines(lone)
	r.readBaselines(lone, &start)
	r.say("baselines taken; filling")
	fillTime := r.fill(lone, start)

	var servers []*server
	var empty failovers
	filled := time.Now()
	if wanted("cluster") {
		servers, empty = r.formCluster(lone.backUp())
	}
	// The lone server idles while the three work: its own processor time does not depend on theirs.
	var endWatch func()
	if wanted("idle") {
		// Collecting the garbage of the reads and the backup is not idleness.
		time.Sleep(r.settle - time.Since(filled))
		endWatch = r.watchIdle(lone, start)
	}
	if wanted("cluster") {
		r.strainCluster(servers, empty, fillTime)
	}
	if wanted("idle") {
		endWatch()
	}
	if wanted("restart") {
		r.restart(lone, fillTime)
	}
	if wanted("drain") {
		r.drain(lone, start)
	}
	r.say("done")
	return r.figures
}
