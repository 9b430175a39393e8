package httpapi_test

import (
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

func (r *rig) record(id string) api.Record {
	return must(r.usher.History(r.t.Context(), api.ListOptions{Filter: `ID == "` + id + `"`})).Entries[0]
}

func TestARunningJobsTimeLimitCannotSeemToChange(t *testing.T) {
	r := start(t, "")
	r.submit(job("a", forever, "usher_time_limit", "1h"))
	r.awaitRunning("a")
	_, _, err := r.jobs.Register(job("a", forever, "usher_time_limit", "3s"), nil)
	assertRefused(t, err, http.StatusConflict, "cannot change while it runs")

	update := job("a", forever, "usher_time_limit", "1h")
	update.Priority = new(60)
	r.submit(update)
	must(r.usher.ApplyQueues(t.Context(), api.ApplyRequest{HCL: queueHCL("default", `max_time_limit = "1m"`)}))
	r.stop("a")
	r.wait("a")
	record := r.record("a")
	assert.False(t, record.SubmitTime.After(record.StartTime))
	assert.Equal(t, "1h0m0s", record.TimeLimit.String())
}

func TestHistoryAnswersForADependencyThatIsGone(t *testing.T) {
	r := start(t, "")
	r.submit(job("good", "true"))
	r.submit(job("bad", "false"))
	r.wait("good")
	r.wait("bad")
	r.submit(job("met", forever, "usher_after", "good"))
	require.Equal(t, http.StatusOK, r.call("PUT", "/v1/system/gc", "").status)
	require.Nil(t, r.Store.View().Job("default", "good"))

	r.submit(job("met", "true", "usher_after", "good"))
	r.submit(job("after-good", "true", "usher_after", "good", "usher_after_any", "bad"))
	r.submit(job("after-bad", "true", "usher_after", "bad"))
	parent := parameterized("parent", "true")
	parent.Meta["usher_after"] = "good,met"
	r.submit(parent)
	assert.Equal(t, api.Succeeded, r.wait("met").Outcome)
	assert.Equal(t, api.Succeeded, r.wait("after-good").Outcome)
	assert.Equal(t, api.Skipped, r.wait("after-bad").Outcome)

	read(r.jobs.Deregister("met", true, nil))
	assert.Equal(t, api.Succeeded, r.wait(read(r.jobs.Dispatch("parent", nil, nil, "", nil)).DispatchedJobID).Outcome)
	_, _, err := r.jobs.Register(job("lost", "true", "usher_after", "never"), nil)
	assertRefused(t, err, http.StatusBadRequest, "nor in its history")
}

func TestAMetDependencyOutlastsTheHistory(t *testing.T) {
	t.Parallel()
	r := startWith(t, "server { history_max_jobs = 1 }\n"+queueHCL("default", ""))
	for _, id := range []string{"first", "second"} {
		r.submit(job(id, "true"))
		r.wait(id)
	}
	r.submit(job("follower", forever, "usher_after", "first"))
	r.call("PUT", "/v1/system/gc", "")
	require.Nil(t, r.Store.View().Record("default", "first"))
	r.submit(job("follower", "true", "usher_after", "first"))
	assert.Equal(t, api.Succeeded, r.wait("follower").Outcome)
}

func TestFiltersSelectByWhatTablesShow(t *testing.T) {
	r := start(t, "")
	r.submit(job("good", "true"))
	r.submit(job("bad", "false"))
	r.wait("good")
	r.wait("bad")
	failed := must(r.usher.Jobs(t.Context(), "", api.ListOptions{Filter: `Status == "failed"`})).Entries
	require.Len(t, failed, 1)
	assert.Equal(t, "bad", failed[0].ID)
	assert.Len(t, must(r.usher.History(t.Context(), api.ListOptions{Filter: `FinishTime > "2020-01-01"`})).Entries, 2)
	shown := `Ran < "1h" and Waited >= "0s" and Score > 0 and Chosen == "head" and "fail" in Outcome and Placement is not nil`
	assert.Len(t, must(r.usher.History(t.Context(), api.ListOptions{Filter: shown})).Entries, 1)
	for path, filter := range map[string]string{
		"/v1/jobs": `Status == "faild"`, "/v1/allocations": `ClientStatus == "succeeded"`, "/v1/queue/history": `Outcome == "dead"`, "/v1/queue/jobs": `Cause == "x"`,
	} {
		assert.Contains(t, r.call("GET", path+"?filter="+url.QueryEscape(filter), "").body, "is never that", path)
	}
}

func TestABulkStopTakesTheWaitingPartOfASweep(t *testing.T) {
	r := start(t, "")
	sweep := job("sweep", "until [ -e "+r.Dir+"/gate ]; do sleep 0.05; done", "team", "a")
	sweep.TaskGroups[0].Count = new(5)
	r.submit(sweep)
	r.awaitRunning("sweep")
	result := must(r.usher.StopWaiting(t.Context(), api.StopRequest{Tenant: "a"}))
	assert.Equal(t, api.StopResult{Stopped: 1, RunningJobs: 1, RunningAllocations: 1}, *result)
	assert.Empty(t, r.order())

	require.NoError(t, os.WriteFile(r.Dir+"/gate", nil, 0o600))
	assert.Equal(t, api.Stopped, r.wait("sweep").Outcome)
	assert.Equal(t, nomad.AllocClientStatusComplete, r.allocationOf("sweep").ClientStatus)
	assert.Len(t, read(r.jobs.Allocations("sweep", false, nil)), 1)

	r.occupy("team", "a")
	assert.Equal(t, 1, must(r.usher.StopWaiting(t.Context(), api.StopRequest{Tenant: "a", Running: true})).Stopped)
	r.Await("the stop", func(view *state.View) bool { return view.Job("default", "occupant").Finished() })
}

func TestATenantsNameIsCheckedAtTheDoor(t *testing.T) {
	r := start(t, "")
	r.submit(parameterized("parent", "true"))
	for _, name := range []string{"a\tb", "a\x1b[31m", "a\u202eb", strings.Repeat("a", 257)} {
		_, _, err := r.jobs.Register(job("a", "true", "team", name), nil)
		assertRefused(t, err, http.StatusBadRequest, "the tenant's name")
		_, _, err = r.jobs.Dispatch("parent", map[string]string{"team": name}, nil, "", nil)
		assertRefused(t, err, http.StatusBadRequest, "the tenant's name")
	}
}

func TestAPlanMeetsTheLimitsThatARunWould(t *testing.T) {
	t.Parallel()
	r := startWith(t, "limits { max_waiting_jobs = 1 }\n"+queueHCL("default", ""))
	r.occupy()
	r.submit(job("waiting", "true"))
	_, _, err := r.jobs.Plan(job("one-too-many", "true"), false, nil)
	assertRefused(t, err, http.StatusTooManyRequests, "max_waiting_jobs")
}

func TestAHiddenJobsReasonIsInWords(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	s.occupy()
	s.submit(job("first", "true"))
	s.submit(job("second", "true"))
	hidden := must(s.as(s.tenant("a")).usher.QueueJobs(t.Context(), api.ListOptions{})).Entries
	assert.Equal(t, []string{"", "", "other jobs are ahead"}, []string{hidden[1].ID, hidden[1].Owner, hidden[1].Reason})
}

func TestAnOldCopyOfAConfigCannotUndoAChange(t *testing.T) {
	r := start(t, "")
	apply := func(file, hcl string, dryRun bool) (*api.ApplyResult, error) {
		return r.usher.ApplyQueues(t.Context(), api.ApplyRequest{File: file, HCL: hcl, DryRun: dryRun})
	}
	shown := must(r.usher.Queue(t.Context(), "default")).HCL
	with := func(setting string) string { return strings.Replace(shown, "{\n", "{\n"+setting+"\n", 1) }
	must(apply("theirs.hcl", with(`tenant "a" { max_running = 2 }`), false))
	must(apply("theirs.hcl", with(`tenant "a" { max_running = 3 }`), false))

	_, err := apply("mine.hcl", with("max_priority = 60"), false)
	assertRefused(t, err, http.StatusConflict, `tenant "a" max_running: 3 -> (not set)`)
	trial := must(apply("mine.hcl", with("max_priority = 60"), true))
	assert.Equal(t, []string{"max_priority: (not set) -> 60", `tenant "a" max_running: 3 -> (not set)`}, trial.Queues[0].Changes)
	assert.Contains(t, strings.Join(trial.Warnings, ""), "would be refused")

	_, unstamped, _ := strings.Cut(with("max_priority = 60"), "\n")
	must(apply("mine.hcl", unstamped, false))
}
