package conformance

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCorrectAllocatorPasses(t *testing.T) {
	Run(t, func(t *testing.T) Engine {
		t.Parallel()
		return newModel("").engine()
	})
}

func TestEachMissingGuardIsCaught(t *testing.T) {
	for _, test := range []struct {
		missing guard
		by      string
		says    string
	}{
		{checksConfig, "RefusesUnknownSetting", "points at conformance.hcl:2"},
		{claims, "RepeatedStart", "started 3 times, want 1"},
		{claims, "Adoption", "started 2 times, want 1"},
		{claims, "CrashAtEachReport", "started 2 times, want 1"},
		{keepsTombstones, "Restore", "want STATE_WITHDRAWN|started 2 times"},
		{keepsUnacknowledged, "UnacknowledgedResult", "started 2 times, want 1"},
		{claimsOnWithdrawal, "Withdrawal", "then reported as STATE_SUCCEEDED|started 1 times, want 0"},
		{fencesOrders, "DeposedLeader", "started 1 times, want 0"},
		{comparesEpochs, "LateLeader", "session ended|started 1 times, want 0"},
		{heedsStartBy, "StartBy", "want STATE_WITHDRAWN"},
		{heedsTimeLimit, "TimeLimit", "waited .* for STATE_TIMED_OUT"},
		{heedsHandedStop, "OrdersLostInTheGap", "want STATE_WITHDRAWN"},
		{outlivesSession, "Adoption", "ended as STATE_LOST"},
		{outlivesSession, "EndedInTheGap", "ended as STATE_LOST"},
		{neverRetries, "ReportsOutcomes", "started 2 times, want 1"},
		{listsEachID, "ReportsCapacity", "one for each of its count"},
		{countsOthersOnly, "Devices", "waited .* for usher's own device"},
	} {
		t.Run(string(test.missing)+"/"+test.by, func(t *testing.T) {
			t.Parallel()
			engine := newModel(test.missing).engine()
			if test.missing == heedsTimeLimit || test.missing == countsOthersOnly {
				engine.Patience = 3 * time.Second
			}
			at := slices.IndexFunc(cases, func(c testCase) bool { return c.name == test.by })
			require.Regexp(t, test.says, failuresOf(t, func(t testing.TB) { cases[at].run(NewRig(t, engine)) }))
		})
	}
}

// failuresOf returns what run would have failed a test with.
func failuresOf(t *testing.T, run func(testing.TB)) string {
	recorder := &recorder{TB: t}
	inGoroutine := func(f func()) {
		var done sync.WaitGroup
		done.Go(f)
		done.Wait()
	}
	inGoroutine(func() { run(recorder) })
	for _, cleanup := range slices.Backward(recorder.cleanups) {
		inGoroutine(cleanup)
	}
	return recorder.failures
}

type recorder struct {
	testing.TB
	mu       sync.Mutex
	failures string
	cleanups []func()
}

func (r *recorder) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures += fmt.Sprintf(format, args...) + "\n"
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}
