package leader_test

import (
	"fmt"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func cron(expression string) func(*nomad.Job) {
	return func(j *nomad.Job) { j.Periodic = &nomad.PeriodicConfig{Spec: &expression} }
}

func (r rig) children(parent string) (ids []string) {
	for child := range r.Store.View().Jobs("default", parent+"/", state.JobID{}) {
		ids = append(ids, child.Id)
	}
	return ids
}

// halfPast moves the clock on to half past an hour, and returns that hour.
func (r rig) halfPast() time.Time {
	hour := r.Clock.Wall().Truncate(time.Hour).Add(time.Hour)
	r.Clock.Advance(hour.Add(30 * time.Minute).Sub(r.Clock.Wall()))
	return hour
}

func (r rig) awaitLaunch(parent string, at time.Time) string {
	r.t.Helper()
	id := fmt.Sprintf("%s/periodic-%d", parent, at.Unix())
	r.Await(id, func(view *state.View) bool { return view.Job("default", id) != nil })
	return id
}

func TestALaunchThatFallsInAChangeOfLeaderYieldsOneChild(t *testing.T) {
	r := start(t, 1, "")
	hour := r.halfPast()
	r.submit(job("hourly", "a", quick, cron("0 * * * *")))

	// The first leader goes before it has launched; the second, just after.
	r.Clock.Advance(30 * time.Minute)
	r.Restart()
	first := r.awaitLaunch("hourly", hour.Add(time.Hour))
	// The third one's date is behind, so to it the launch is still to come.
	r.Clock.Shift(-time.Minute)
	r.Restart()
	r.Clock.Shift(time.Minute)

	r.Clock.Advance(time.Hour)
	second := r.awaitLaunch("hourly", hour.Add(2*time.Hour))
	r.awaitEnd(first, second)
	assert.Equal(t, []string{first, second}, r.placed())
}

func TestMissedLaunchesYieldOnlyTheLatest(t *testing.T) {
	r := start(t, 1, "")
	hour := r.halfPast()
	r.submit(job("hourly", "a", quick, cron("0 * * * *")), job("stopped", "a", quick, cron("0 * * * *")))
	r.stop("stopped")
	const outage = 10_000 * time.Hour
	r.Clock.Shift(outage)
	latest := r.awaitLaunch("hourly", hour.Add(outage))
	r.awaitEnd(latest)
	require.Equal(t, []string{latest}, r.children("hourly"))
	assert.Empty(t, r.children("stopped"))
}
