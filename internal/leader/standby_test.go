package leader

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// pair is two servers on one store, of which one leads. A queue of four jobs is long to them, and it is paused, so all jobs wait.
type pair struct {
	t                *testing.T
	log              *scriptedLog
	leader, follower *Server
	stepDown         func()
	rogue            rogue.Plugin
	// setBack is how far the follower's date is behind.
	setBack atomic.Int64
}

type setBackClock struct {
	Clock
	by *atomic.Int64
}

func (c setBackClock) Wall() time.Time { return c.Clock.Wall().Add(-time.Duration(c.by.Load())) }

// inBackground returns what ends the work, which the test's end also does.
func inBackground(t *testing.T, work func(context.Context)) (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	end = func() { cancel(); working.Wait() }
	t.Cleanup(end)
	return end
}

func newPair(t *testing.T) *pair {
	t.Parallel()
	dir := t.TempDir()
	p := &pair{t: t, log: &scriptedLog{store: state.NewStore(access.Guard)}, rogue: rogue.Install(t, dir, "rogue")}
	server := func(clock Clock) *Server {
		plugins := pluginhost.New(pluginhost.Options{Dir: dir})
		t.Cleanup(func() {
			assert.Empty(t, plugins.Status(), "no plugin outlasts its use")
			plugins.Close()
		})
		return New(Options{
			Store: p.log.store, Log: p.log, Plugins: plugins, Clock: clock, Logger: hclog.NewNullLogger(),
			WorkDir: dir, Retention: Retention{Jobs: time.Hour}, LongQueue: 4,
		})
	}
	p.leader, p.follower = server(SystemClock()), server(setBackClock{SystemClock(), &p.setBack})
	p.stepDown = inBackground(t, func(ctx context.Context) { p.leader.Lead(ctx, 1) })
	require.NoError(t, p.apply(t.Context(), `weight "rogue" { weight = 10 }`))
	p.commit(&state.Command{Action: &state.Command_PauseQueue{PauseQueue: &state.PauseQueue{Queue: "default", Paused: true}}})
	for i := range 4 {
		p.submit(i)
	}
	return p
}

func (p *pair) apply(ctx context.Context, body string) error {
	queues, err := config.ParseQueues("test.hcl", fmt.Appendf(nil, "queue \"default\" {\nallocator \"local\" {}\n%s\n}", body))
	if err == nil {
		_, err = p.leader.ApplyQueues(ctx, QueueChange{Configs: queues})
	}
	return err
}

func (p *pair) commit(command *state.Command) {
	_, err := p.leader.Commit(p.t.Context(), command)
	assert.NoError(p.t, err)
}

// submit queues a job, to which the rogue gives a factor that grows with its number.
func (p *pair) submit(number int) {
	meta := state.Pairs(map[string]string{"factor": fmt.Sprint(float64(number) / 1e4), "team": fmt.Sprint("t", number%2)})
	spec := &state.Spec{Queue: "default", Priority: 50, Meta: meta, Groups: []*state.Group{{Name: "g", Count: 1, CpuMhz: 1}}}
	p.commit(&state.Command{Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: "default", Id: fmt.Sprint(number), Spec: spec}}})
}

func (p *pair) failOver() {
	p.stepDown()
	p.leader, p.follower = p.follower, p.leader
	p.stepDown = inBackground(p.t, func(ctx context.Context) { p.leader.Lead(ctx, 2) })
}

func (p *pair) order() (ids []string) {
	ranking, err := p.leader.Overview(p.t.Context(), "default")
	require.NoError(p.t, err)
	for position := 1; position <= ranking.Len(); position++ {
		standing := ranking.Standing(position)
		require.Equal(p.t, ranking.Queue.Config.Weights[0].Weight, standing.Score.Terms[0].Weight, "the weight in force is the config's")
		ids = append(ids, standing.Job.Id)
	}
	return ids
}

func weightsOf(s *Server) []api.RunningPlugin {
	return slices.DeleteFunc(s.options.Plugins.Status(), func(p api.RunningPlugin) bool { return p.Kind != "weight" })
}

// awaitStandby returns the follower's, once it has one that is warm and not the one given.
func (p *pair) awaitStandby(not *standby) (b *standby) {
	require.Eventually(p.t, func() bool {
		all := &p.follower.standbys
		all.mu.Lock()
		defer all.mu.Unlock()
		b = all.byQueue["default"]
		return b != nil && b != not && closed(b.warm)
	}, time.Minute, 5*time.Millisecond)
	return b
}

func TestAFollowerTakesOverWithTheWeightsThatItHasKeptAsking(t *testing.T) {
	p := newPair(t)
	inBackground(t, p.follower.Follow)
	p.awaitStandby(nil)
	warmed := weightsOf(p.follower)[0].PID
	p.submit(4)
	p.failOver()
	p.submit(5)
	require.Equal(t, []string{"5", "4", "3", "2", "1", "0"}, p.order())
	require.Len(t, weightsOf(p.leader), 1)
	require.Equal(t, warmed, weightsOf(p.leader)[0].PID)
}

func TestAFollowerStartsOverAfterNewWeightsAndWhenItsDateIsSetBack(t *testing.T) {
	p := newPair(t)
	p.setBack.Store(int64(-time.Hour))
	inBackground(t, p.follower.Follow)
	first := p.awaitStandby(nil)
	require.NoError(t, p.apply(t.Context(), `weight "rogue" { weight = -10 }`))
	p.awaitStandby(first)

	p.setBack.Store(0)
	p.failOver()
	require.Equal(t, []string{"0", "1", "2", "3"}, p.order())
	ranking, err := p.leader.Overview(t.Context(), "default")
	require.NoError(t, err)
	require.LessOrEqual(t, ranking.At, p.leader.Now())
}

func TestAFollowerRunsNoWeightForAQueueThatHasBecomeShort(t *testing.T) {
	p := newPair(t)
	inBackground(t, p.follower.Follow)
	p.awaitStandby(nil)
	for i := range 3 {
		p.commit(&state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{{Namespace: "default", Id: fmt.Sprint(i)}}}}})
	}
	require.Eventually(t, func() bool { return len(weightsOf(p.follower)) == 0 }, time.Minute, 5*time.Millisecond)
}

func TestTheOldWeightsStayInForceUntilTheNewAreCommitted(t *testing.T) {
	p := newPair(t)
	require.Equal(t, []string{"3", "2", "1", "0"}, p.order())
	old := weightsOf(p.leader)[0].PID
	q, err := p.leader.queue(t.Context(), "default")
	require.NoError(t, err)
	p.leader.applying.Lock() // It holds up the commit.
	applied := make(chan error)
	go func() { applied <- p.apply(t.Context(), `weight "rogue" { weight = -10 }`) }()
	require.Eventually(t, func() bool { return q.successor.Load() != nil }, time.Minute, time.Millisecond)
	p.submit(4)
	require.Equal(t, []string{"4", "3", "2", "1", "0"}, p.order())

	p.leader.applying.Unlock()
	require.NoError(t, <-applied)
	p.submit(5)
	require.Equal(t, []string{"0", "1", "2", "3", "4", "5"}, p.order())
	require.Eventually(t, func() bool { now := weightsOf(p.leader); return len(now) == 1 && now[0].PID != old }, time.Minute, time.Millisecond)
}

func TestAConfigThatIsNotCommittedLeavesNoSuccessorBehind(t *testing.T) {
	p := newPair(t)
	p.log.mu.Lock()
	p.log.doubtful = func(c *state.Command) (bool, bool) { return c.GetApplyQueue() != nil, false }
	p.log.mu.Unlock()
	require.ErrorIs(t, p.apply(t.Context(), `weight "rogue" { weight = -10 }`), cluster.ErrOutcomeUnknown)
	require.Equal(t, []string{"3", "2", "1", "0"}, p.order())
	require.Len(t, weightsOf(p.leader), 1)
}

func TestNewWeightsKeepTheCurvesOfAPluginThatFails(t *testing.T) {
	p := newPair(t)
	require.Equal(t, []string{"3", "2", "1", "0"}, p.order())
	p.rogue.Set(t, rogue.NaN)
	require.NoError(t, p.apply(t.Context(), `weight "rogue" { weight = 20 }`))
	require.Equal(t, []string{"3", "2", "1", "0"}, p.order())
}

func TestANewTenancyIsCountedBesideTheFSMWhileJobsArrive(t *testing.T) {
	p, submitted := newPair(t), 4
	stop := inBackground(t, func(ctx context.Context) {
		for ; ctx.Err() == nil && submitted < 5000; submitted++ {
			p.submit(submitted)
			_ = p.leader.Settle(ctx, "default") // It only paces the jobs.
		}
	})
	require.NoError(t, p.apply(t.Context(), "tenant_by = \"meta.team\"\nweight \"rogue\" { weight = 10 }"))
	stop()

	view := p.log.store.View()
	require.EqualValues(t, submitted/2, view.Tenant("default", "t1").Queued)
	require.EqualValues(t, submitted-submitted/2, view.Tenant("default", "t0").Queued)
	require.Len(t, p.order(), submitted)
	var lastJob int
	require.Equal(t, 1, p.log.count(func(c *state.Command) bool {
		if c.GetRegisterJob() != nil {
			lastJob = 1 + slices.Index(p.log.entries, c)
		}
		return c.GetApplyQueue() != nil && lastJob > 0 && c.GetApplyQueue().CountedAt == uint64(lastJob)
	}), "entries whose counts the FSM could use")
}

func TestALongQueueInUseIsRefusedDeletionWithoutAnEntry(t *testing.T) {
	p := newPair(t)
	_, err := p.leader.Commit(t.Context(), &state.Command{Action: &state.Command_DeleteQueue{DeleteQueue: &state.DeleteQueue{Queue: "default"}}})
	require.ErrorIs(t, err, state.ErrConflict)
	require.Zero(t, p.log.count(func(c *state.Command) bool { return c.GetDeleteQueue() != nil }))
}
