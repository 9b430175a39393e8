package virtual

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first schedule")
	schedules = flag.Uint64("schedules", 10_000, "how many schedules to run")
)

const (
	stormLength = 20 * time.Second
	slowLaunch  = 30 * time.Second
	// maxSilence is the slowest that heartbeats or their retries come, plus the latencies.
	maxSilence = 2500 * time.Millisecond
)

// schedule is one seeded run: orders and faults for a while, and then calm.
type schedule struct {
	*usher
	random  *rand.Rand
	network *sim.Network

	// applied holds the times at which the ResourceManager acted on a heartbeat.
	applied []time.Time
	// silence is the longest that a live leader went without calling the ResourceManager.
	silence  time.Duration
	lastCall time.Time
	seen     map[string]int
}

func newSchedule(seed uint64, seen map[string]int) *schedule {
	r := rand.New(rand.NewPCG(seed, 0))
	// Each schedule has its own mix, so that no fault hides behind the others.
	often := func(p float64) float64 { return p * float64(r.IntN(3)) / 2 }
	every := func(mean time.Duration) time.Duration { return mean * time.Duration(r.IntN(3)) }
	faults := sim.Faults{
		GrantDelay: every(time.Second), SlowLaunches: often(0.2), LaunchDelay: slowLaunch,
		FailedLaunches: often(0.2), LostReplies: often(0.3),
		NodeLossEvery: every(8 * time.Second), RestartEvery: every(10 * time.Second), PreemptionEvery: every(4 * time.Second),
	}
	s := &schedule{random: r, network: sim.NewNetwork(seed, faults), seen: seen, usher: newUsher(sim.Config{
		Hardware: sim.Hardware{Nodes: 1 + r.IntN(4), NodeMB: 8192, NodeVcores: 8, MinimumMB: 1024, NodeGPUs: 8 * int64(seed%2), CountsCPU: seed%2 == 1},
		Seed:     seed, Faults: faults, Expiry: 2 * time.Minute,
	})}
	s.config.Heartbeat, s.config.Brisk = 2*time.Second, 400*time.Millisecond
	s.config.StatusesPerReport = 1 + r.IntN(4)
	s.latency = func() time.Duration { return s.upTo(30 * time.Millisecond) }
	s.Fate = s.fate
	s.watchHeartbeats()
	return s
}

func (s *schedule) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

func (s *schedule) fate(call protocol.Call) sim.Fate {
	fate := s.network.Fate(call)
	switch call.Request.(type) {
	case *protocol.StartRequest, *protocol.StopRequest, *protocol.SignalRequest, *protocol.StatusRequest,
		*protocol.NodesRequest, *protocol.ContainersRequest, *protocol.RecordRequest:
	default:
		s.silence, s.lastCall = max(s.silence, s.Now.Sub(s.lastCall)), s.Now
	}
	if fate.There+fate.Back == slowLaunch {
		s.seen["slow launches"]++
	}
	if fate.ReplyLost {
		s.seen["lost replies"]++
	}
	fate.There += s.upTo(20 * time.Millisecond)
	fate.Back += s.upTo(20 * time.Millisecond)
	return fate
}

func (s *schedule) watchHeartbeats() {
	deliver := s.Deliver
	var last proto.Message
	s.Deliver = func(call protocol.Call) (proto.Message, error) {
		response, err := deliver(call)
		if _, ok := response.(*protocol.AllocateResponse); ok && response == last {
			s.seen["replayed responses"]++
		} else if ok {
			s.applied, last = append(s.applied, s.Now), response
		}
		if protocol.Says(protocol.Refusal(response), "simulated fault") {
			s.seen["failed launches"]++
		}
		return response, err
	}
}

func (s *schedule) elect() {
	s.lastCall = s.Now
	s.usher.elect()
}

func (s *schedule) failOver() {
	if s.leader.dead {
		return
	}
	s.seen["failovers"]++
	s.leader.Kill()
	gap := 100*time.Millisecond + s.upTo(3*time.Second)
	if s.random.IntN(30) == 0 {
		gap += s.Cluster.Config.Expiry
		s.seen["outages past the expiry"]++
	}
	s.After(gap, s.elect)
}

func (s *schedule) order(batch int) {
	r := s.random
	jobs := make([]*job, 1+r.IntN(5))
	for i := range jobs {
		j := &job{id: strconv.Itoa(batch*10 + i), memoryMB: 500 + 1000*r.Int64N(2), duration: s.upTo(8 * time.Second), exit: r.IntN(2) * 3}
		if s.Cluster.Config.NodeGPUs > 0 {
			j.gpus = r.Int64N(3)
		}
		switch r.IntN(10) {
		case 0:
			j.duration, j.limit = time.Hour, 1+s.upTo(5*time.Second)
		case 1:
			j.timeout = 1 + s.upTo(2*time.Second)
		case 2:
			j.duration = time.Hour
			s.After(s.upTo(8*time.Second), func() { s.stop(j) })
		case 3:
			s.After(s.upTo(time.Second), func() { s.stop(j) })
		}
		if r.IntN(2) == 0 {
			j.grace, j.shutdown = s.upTo(4*time.Second), s.upTo(4*time.Second)
		}
		jobs[i] = j
	}
	s.start(jobs...)
}

// run returns what went wrong.
func (s *schedule) run() []string {
	s.elect()
	for batch := range 1 + s.random.IntN(4) {
		s.After(s.upTo(stormLength*3/4), func() { s.order(batch) })
	}
	for range s.random.IntN(3) {
		s.After(s.upTo(stormLength), s.failOver)
	}
	// A leader is most exposed between a commit and acting on it.
	fragile := s.random.IntN(2) == 0
	s.onCommit = func(report *allocator.Report) {
		if fragile && len(report.Statuses) > 0 && s.random.IntN(8) == 0 {
			s.failOver()
		}
	}
	s.Run(stormLength)

	fragile, s.network.Faults = false, sim.Faults{}
	s.Cluster.SetFaults(sim.Faults{})
	if !s.RunUntil(10*time.Minute, func() bool { return s.finished() && !s.leader.dead }) {
		return []string{"stuck: some allocations have no outcome"}
	}
	// This is less than the expiry, which would hide a leak.
	if !s.RunUntil(70*time.Second, s.idle) {
		return []string{"leak: the cluster still holds, runs or owes containers"}
	}
	s.seen["ResourceManager restarts"] += int(s.Cluster.Epoch)
	return s.audit()
}

func (s *schedule) audit() (faults []string) {
	ran := map[string]*sim.Container{}
	var unused []*sim.Container
	for _, c := range s.grants {
		s.seen["grants"]++
		switch {
		case c.Task != "" && ran[c.Task] != nil:
			faults = append(faults, "twice: task "+c.Task)
		case c.Task != "":
			ran[c.Task] = c
		case c.Faulted:
			s.seen["grants lost to faults"]++
		default:
			unused = append(unused, c)
		}
	}
	if excess := s.excess(unused, ran); excess > 0 {
		faults = append(faults, fmt.Sprintf("excess: %d containers", excess))
	}
	if s.silence > maxSilence {
		faults = append(faults, fmt.Sprintf("silence: no heartbeat for %s", s.silence))
	}
	for _, j := range s.jobs {
		s.seen[j.status.State.String()]++
		for _, cause := range []string{"*lost* node", "preempted", "timed out", "no longer knows"} {
			if strings.Contains(j.status.Message, cause) {
				s.seen["outcomes that say "+strconv.Quote(cause)]++
			}
		}
		if c := ran[j.id]; c != nil && c.GPUs != j.gpus {
			faults = append(faults, fmt.Sprintf("size: task %s asked for %d GPUs and ran with %d", j.id, j.gpus, c.GPUs))
		}
		if j.outcomes != 1 || !truthful(j, ran[j.id]) {
			faults = append(faults, fmt.Sprintf("outcome: %d of them, the last %v, for %+v", j.outcomes, j.status, ran[j.id]))
		}
	}
	return faults
}

// excess counts the unused grants that did not race a stop. A task that was
// called off before it ran excuses one grant of its size, if that was made
// before the ResourceManager could hear of it: within two heartbeats, since the
// first may have been on its way.
func (s *schedule) excess(unused []*sim.Container, ran map[string]*sim.Container) int {
	type excuse struct {
		memoryMB, gpus int64
		from, until    time.Time
	}
	var excuses []excuse
	for _, j := range s.jobs {
		off := j.allocation.StartBy.AsTime()
		if !j.stoppedAt.IsZero() && j.stoppedAt.Before(off) {
			off = j.stoppedAt
		}
		if ran[j.id] != nil || off.After(s.Now) || s.lostItsContainer(j) {
			continue
		}
		until := s.Now
		if i, _ := slices.BinarySearchFunc(s.applied, off, time.Time.Compare); i+1 < len(s.applied) {
			until = s.applied[i+1]
		}
		excuses = append(excuses, excuse{(j.memoryMB + 1023) / 1024 * 1024, j.gpus, j.orderedAt, until})
	}
	slices.SortFunc(excuses, func(a, b excuse) int { return a.until.Compare(b.until) })

	excess := 0
	for _, c := range unused {
		if i := slices.IndexFunc(excuses, func(e excuse) bool { return e.memoryMB == c.MB && e.gpus == c.GPUs && !c.GrantedAt.After(e.until) }); i >= 0 {
			excuses = slices.Delete(excuses, i, i+1)
			s.seen["grants that raced a stop"]++
		} else {
			excess++
		}
	}
	return excess
}

// lostItsContainer is whether the job was given a container, which a fault took.
func (s *schedule) lostItsContainer(j *job) bool {
	id, err := protocol.ParseContainerID(j.status.Details[appmaster.DetailContainer])
	return err == nil && slices.ContainsFunc(s.grants, func(c *sim.Container) bool { return c.ID == id.Id && c.Faulted })
}

// truthful is whether the outcome is what happened in the container, if there was one.
func truthful(j *job, c *sim.Container) bool {
	switch j.status.State {
	case allocator.State_STATE_SUCCEEDED, allocator.State_STATE_FAILED:
		return c != nil && !c.Signalled && c.Exit == int32(j.exit) && j.status.Tasks[0].ExitCode == c.Exit &&
			(c.Exit == 0) == (j.status.State == allocator.State_STATE_SUCCEEDED)
	case allocator.State_STATE_WITHDRAWN:
		return c == nil
	case allocator.State_STATE_STOPPED:
		return !j.stoppedAt.IsZero()
	case allocator.State_STATE_TIMED_OUT:
		return j.limit > 0
	default:
		// No result is lost, unless a fault took the container or its node.
		return c == nil || c.Faulted || c.Process == sim.Vanished
	}
}

func TestSchedules(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // The heap is tiny, and would be collected all the time.
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		require.Empty(t, newSchedule(seed, seen).run(), "repeat it with -first-seed %d -schedules 1", seed)
	}
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%7d %s", seen[what], what)
	}
	if *schedules >= 1000 {
		require.Len(t, seen, 20, "a fault or an outcome never occurred")
	}
}

// A client that asks again under fresh IDs never gets more than it asked for
// under any one ID, so only a count at the ResourceManager can catch it.
func TestAuditCatchesAskingAgainUnderFreshIDs(t *testing.T) {
	caught := 0
	for seed := range uint64(200) {
		s := newSchedule(seed, map[string]int{})
		deliver, fresh := s.Deliver, int64(1<<32)
		var impatient []*protocol.Ask
		s.Deliver = func(call protocol.Call) (proto.Message, error) {
			if request, ok := call.Request.(*protocol.AllocateRequest); ok {
				again := proto.CloneOf(request)
				for _, ask := range impatient {
					if fresh++; ask.Count > 0 && s.Cluster.Wanted() > 0 {
						again.Asks = append(again.Asks, protocol.NewAsk(fresh, ask.Size, ask.Count))
					}
				}
				call.Request, impatient = again, request.Asks
			}
			return deliver(call)
		}
		if slices.ContainsFunc(s.run(), func(fault string) bool { return strings.HasPrefix(fault, "excess") }) {
			caught++
		}
	}
	t.Logf("excess found in %d of 200 schedules", caught)
	require.Greater(t, caught, 100)
}

func TestSchedulesRepeatExactly(t *testing.T) {
	for seed := range uint64(50) {
		first, second := newSchedule(seed, map[string]int{}), newSchedule(seed, map[string]int{})
		first.run()
		second.run()
		require.Equal(t, first.applied, second.applied)
		require.Equal(t, first.grants, second.grants)
	}
}
