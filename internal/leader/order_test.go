package leader_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestTheWorkedExample(t *testing.T) {
	r := start(t, 1, ageWeight+usageWeight)
	r.occupy("hog", "busy")
	r.submit(job("of-busy", "busy", quick, priority(10)), job("of-idle", "idle", quick, priority(10)))

	// Each second that the test itself takes adds 10/3600 of age.
	const slack = 0.3
	now := scores(r.ranking())
	assert.InDelta(t, 10, now["of-busy"], slack, "a tenant with all the usage gets +0")
	assert.InDelta(t, 20, now["of-idle"], slack, "an idle one gets +10")
	assert.Equal(t, []string{"of-idle", "of-busy"}, order(r.ranking()))

	r.Clock.Advance(30 * time.Minute)
	assert.InDelta(t, 15, scores(r.ranking())["of-busy"], slack)
	r.Clock.Advance(2 * time.Hour)
	now = scores(r.ranking())
	assert.InDelta(t, 20, now["of-busy"], 1e-6, "+10 once it has waited max_age, and no more")
	assert.InDelta(t, 30, now["of-idle"], 1e-6)
}

func TestAQuietTenantOvertakesAFlood(t *testing.T) {
	r := start(t, 1, allWeights)
	r.occupy("holder", "a")
	for _, id := range numbered("a", 30) {
		r.submit(job(id, "a", "sleep 0.1"))
	}
	for _, id := range numbered("b", 5) {
		r.submit(job(id, "b", "sleep 0.1"))
	}
	// A minute rather than two seconds, which B's jobs could use up on a loaded machine.
	r.Clock.Advance(time.Minute)
	r.stop("holder")
	r.awaitEnd(numbered("a", 30)...)
	assert.Equal(t, slices.Concat([]string{"holder"}, numbered("b", 5), numbered("a", 30)), r.placed())
}

func TestPriorityDecidesOnAFullCluster(t *testing.T) {
	r := start(t, 1, allWeights)
	r.occupy("holder", "a")
	r.submit(job("10", "a", quick, priority(10)), job("90", "a", quick, priority(90)), job("50", "a", quick, priority(50)))
	r.stop("holder")
	r.awaitEnd("10", "50", "90")
	assert.Equal(t, []string{"holder", "90", "50", "10"}, r.placed())
}

func TestIdenticalJobsStartAsSubmittedAcrossARestart(t *testing.T) {
	r := start(t, 8, allWeights)
	r.occupy("holder", "a", slots(8))
	ids := numbered("j", 200)
	for _, id := range ids {
		r.submit(job(id, "a", quick))
	}
	require.Equal(t, ids, order(r.ranking()))
	r.Restart()
	require.Equal(t, ids, order(r.ranking()))
	r.stop("holder")
	r.awaitEnd(ids...)
	assert.Equal(t, ids, r.placed()[1:])
}

func TestEqualTenantsSplitWhatFreesUpAtOnce(t *testing.T) {
	r := start(t, 100, allWeights)
	r.occupy("holder", "c", slots(100))
	r.submit(job("a", "a", forever, parameterized), job("b", "b", forever, parameterized))
	r.flood("a", 500)
	r.flood("b", 500)
	r.stop("holder")
	running := func(view *state.View, tenant string) int32 { return view.Tenant("default", tenant).GetRunning() }
	view := r.Await("100 placements", func(view *state.View) bool { return running(view, "a")+running(view, "b") == 100 })
	assert.InDelta(t, 50, running(view, "a"), 1)
}

func TestEachChildQueuesAtItsOwnPriority(t *testing.T) {
	r := start(t, 1, "")
	r.occupy("holder", "a")
	r.submit(job("parent", "a", quick, parameterized, priority(40)))
	children := map[int32]string{}
	for _, priority := range []int32{20, 0, 80} {
		id, err := r.dispatch("parent", priority)
		require.NoError(t, err)
		assert.Regexp(t, `^parent/dispatch-\d{10}-[0-9a-f]{8}$`, id)
		children[priority] = id
	}
	assert.Equal(t, map[string]float64{children[80]: 80, children[0]: 40, children[20]: 20}, scores(r.ranking()))
	r.stop("holder")
	r.awaitEnd(children[20])
	assert.Equal(t, []string{"holder", children[80], children[0], children[20]}, r.placed())
}

func TestUsageOutlivesRestartAndCollection(t *testing.T) {
	r := start(t, 1, usageWeight)
	usage := func() float64 {
		view := r.Store.View()
		return view.Tenant("default", "a").Usage(view.Queue("default").Config, r.Server.Now())
	}
	r.occupy("long", "a")
	r.Clock.Advance(time.Hour)
	r.stop("long")
	r.awaitEnd("long")
	before := usage()
	require.InEpsilon(t, 200*3600, before, 0.05, "size 200 for an hour")

	r.Clock.Advance(24 * time.Hour)
	r.Restart()
	_, err := r.Server.Collect(t.Context())
	require.NoError(t, err)
	require.Nil(t, r.job("long"))
	assert.InEpsilon(t, before/2, usage(), 0.005, "one half-life later")

	r.occupy("holder", "c")
	r.submit(job("of-a", "a", quick), job("of-b", "b", quick))
	assert.Equal(t, []string{"of-b", "of-a"}, order(r.ranking()))
}

func TestQueueTimeIgnoresTheDate(t *testing.T) {
	r := start(t, 1, ageWeight)
	r.occupy("holder", "a")
	r.submit(job("waiting", "a", quick))
	waited := func() time.Duration { return time.Duration(r.job("waiting").Waited(r.Server.Now())) * time.Millisecond }

	r.Clock.Advance(30 * time.Minute)
	r.Clock.Shift(-48 * time.Hour)
	assert.InDelta(t, 30, waited().Minutes(), 2, "the leader goes by its monotonic clock")

	r.submit(job("later", "a", quick))
	r.Restart()
	assert.InDelta(t, 30, waited().Minutes(), 2, "the next one starts from what was committed")
	r.Clock.Advance(15 * time.Minute)
	assert.InDelta(t, 57.5, scores(r.ranking())["waiting"], 0.4, "and does not stall until the date has caught up")
}
