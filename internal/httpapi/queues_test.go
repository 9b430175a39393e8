package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/account"
)

const usageWeight = `weight "usage" { weight = 10 }`

func TestTheOrderShowsItsArithmetic(t *testing.T) {
	r := start(t, usageWeight+"\n"+`tenant "idle" {
  shares      = 2
  max_running = 5
}`)
	r.occupy("team", "busy")
	r.submit(job("first", "true", "team", "busy"))
	r.submit(job("second", "true", "team", "busy"))
	r.submit(job("newcomer", "true", "team", "new"))

	page := must(r.usher.QueueJobs(t.Context(), api.ListOptions{PerPage: 2}))
	assert.Equal(t, 3, page.Total)
	assert.WithinDuration(t, time.Now(), page.RankedAt, 5*time.Minute)
	require.Len(t, page.Entries, 2)
	head := page.Entries[0]
	head.Waited = 0
	assert.Equal(t, api.QueueJob{
		Position: 1, ID: "newcomer", Namespace: "default", Owner: account.Self().Name, Tenant: "new", BasePriority: 50, AdjustedPriority: 60, Unplaced: 1,
		Factors: map[string]api.Factor{"usage": {Weight: 10, Factor: 1, Contribution: 10}},
		Cause:   "resources", Reason: "next; waits for 100 MHz to come free",
	}, head)

	last := must(r.usher.QueueJobs(t.Context(), api.ListOptions{PerPage: 2, NextToken: page.NextToken}))
	assert.Empty(t, last.NextToken)
	require.Len(t, last.Entries, 1)
	assert.Equal(t, []any{3, "second", 50.0}, []any{last.Entries[0].Position, last.Entries[0].ID, last.Entries[0].AdjustedPriority})
	assert.Equal(t, 2, must(r.usher.QueueJobs(t.Context(), api.ListOptions{Tenant: "busy"})).Entries[0].Position)
	assert.Len(t, must(r.usher.QueueJobs(t.Context(), api.ListOptions{Filter: `ID matches "^s"`})).Entries, 1)
	assert.Empty(t, must(r.usher.QueueJobs(t.Context(), api.ListOptions{Namespace: "other"})).Entries)
	_, err := r.usher.QueueJobs(t.Context(), api.ListOptions{Queue: "gpu"})
	assertRefused(t, err, http.StatusNotFound, "the queues are default")

	tenants := must(r.usher.QueueTenants(t.Context(), api.ListOptions{})).Entries
	require.Len(t, tenants, 3)
	assert.Positive(t, tenants[0].Usage)
	tenants[0].Usage = 0
	assert.Equal(t, []api.Tenant{
		{Name: "busy", Share: 1, Queued: 2, Running: 1, Shares: 1, Due: 0.25},
		{Name: "idle", Shares: 2, Due: 0.5, MaxRunning: 5},
		{Name: "new", Queued: 1, Shares: 1, Due: 0.25},
	}, tenants)
	assert.Equal(t, "new", must(r.usher.QueueTenants(t.Context(), api.ListOptions{PerPage: 2})).NextToken)
}

func TestChangingQueuesLive(t *testing.T) {
	r := start(t, "")
	ctx := t.Context()
	r.occupy("team", "busy")
	r.submit(job("old", "true", "team", "busy"))
	r.submit(job("new", "true", "team", "idle"))
	fair := api.ApplyRequest{HCL: queueHCL("default", usageWeight), File: "fair.hcl", DryRun: true}

	assert.Equal(t, []api.AppliedQueue{{Name: "default", Version: 1, Changes: []string{`weight "usage" weight: (not set) -> 10`}, Compared: 2, Moved: 2, Moves: []api.Move{
		{ID: "new", Namespace: "default", Tenant: "idle", From: 2, To: 1, FromPriority: 50, ToPriority: 60},
		{ID: "old", Namespace: "default", Tenant: "busy", From: 1, To: 2, FromPriority: 50, ToPriority: 50},
	}}}, must(r.usher.ApplyQueues(ctx, fair)).Queues)
	_, err := r.usher.ApplyQueues(ctx, api.ApplyRequest{HCL: queueHCL("default", `half_life = "0s"`), File: "bad.hcl"})
	assertRefused(t, err, http.StatusBadRequest, "bad.hcl:7")
	assert.Equal(t, []string{"old", "new"}, r.order(), "neither a dry run nor a refusal changes anything")

	fair.DryRun = false
	applied := must(r.usher.ApplyQueues(ctx, fair))
	assert.Equal(t, []api.AppliedQueue{{Name: "default", Version: 2}}, applied.Queues)
	assert.NotEmpty(t, applied.Warnings)
	assert.Equal(t, []string{"new", "old"}, r.order())

	queue := must(r.usher.Queue(ctx, ""))
	assert.Equal(t, []any{uint64(2), "local", 10.0, 2, 1}, []any{queue.Version, queue.Allocator, queue.Weights["usage"], queue.Queued, queue.Running})
	assert.Contains(t, queue.Source, "fair.hcl")
	assert.True(t, must(r.usher.ApplyQueues(ctx, api.ApplyRequest{HCL: queue.HCL})).Queues[0].Unchanged, "what is shown can be applied")

	assert.True(t, must(r.usher.ApplyQueues(ctx, api.ApplyRequest{HCL: queueHCL("gpu", "")})).Queues[0].Created)
	assert.Len(t, must(r.usher.Queues(ctx)), 2)
	assert.Len(t, read(r.nomad.NodePools().List(nil)), 2)
	require.NoError(t, r.usher.DeleteQueue(ctx, "gpu"))
	assert.Len(t, must(r.usher.Queues(ctx)), 1)
	assertRefused(t, r.usher.DeleteQueue(ctx, "default"), http.StatusConflict, "unfinished jobs")
}

func TestControls(t *testing.T) {
	r := start(t, "max_priority = 80")
	ctx := t.Context()
	require.NoError(t, r.usher.PauseQueue(ctx, ""))
	assert.True(t, must(r.usher.Queue(ctx, "")).Paused)
	must(r.usher.RegisterHeld(ctx, &nomad.JobRegisterRequest{Job: job("held", "true")}))
	r.submit(job("a", "true"))
	r.submit(job("b", "true"))
	assert.Equal(t, []string{"a", "b", "held"}, r.order())

	assert.Contains(t, must(r.usher.SetPriority(ctx, "b", 90)).Warnings[0], "counts as 80")
	must(r.usher.Release(ctx, "held"))
	assert.Equal(t, []string{"b", "held", "a"}, r.order())
	must(r.usher.Hold(ctx, "b"))
	assert.Equal(t, "held", must(r.usher.Explain(ctx, "b")).Waiting.Cause)
	assert.Equal(t, "paused", must(r.usher.Explain(ctx, "a")).Waiting.Cause)
	_, err := r.usher.SetPriority(ctx, "a", 0)
	assertRefused(t, err, http.StatusBadRequest, "from 1 to 100")

	require.NoError(t, r.usher.ResumeQueue(ctx, ""))
	r.wait("a")
	assert.Equal(t, []string{"b"}, r.order())
	_, err = r.usher.Hold(ctx, "a")
	assertRefused(t, err, http.StatusConflict, "has finished")

	usage := func() float64 { return must(r.usher.QueueTenants(ctx, api.ListOptions{})).Entries[0].Usage }
	assert.Positive(t, usage())
	require.NoError(t, r.usher.ResetTenant(ctx, "", "shared"))
	assert.Zero(t, usage())
	assertRefused(t, r.usher.ResetTenant(ctx, "", "nobody"), http.StatusNotFound, `no tenant "nobody"`)
}

func TestStoppingWaitingJobsTogether(t *testing.T) {
	r := start(t, "")
	r.occupy("team", "a")
	r.submit(job("of-a", "true", "team", "a"))
	r.submit(job("of-b", "true", "team", "b"))
	r.submit(parameterized("sweep", "true"))
	for range 2 {
		read(r.jobs.Dispatch("sweep", nil, nil, "", nil))
	}
	assert.Equal(t, 1, must(r.usher.StopWaiting(t.Context(), api.StopRequest{Tenant: "a"})).Stopped)
	assert.Equal(t, 2, must(r.usher.StopWaiting(t.Context(), api.StopRequest{Parent: "sweep"})).Stopped)
	assert.Equal(t, []string{"of-b"}, r.order())
	assert.Equal(t, "running", *read(r.jobs.Info("occupant", nil)).Status)

	_, err := r.usher.StopWaiting(t.Context(), api.StopRequest{})
	assertRefused(t, err, http.StatusBadRequest, "Tenant, User or Parent")
	_, err = r.usher.StopWaiting(t.Context(), api.StopRequest{Parent: "swep"})
	assertRefused(t, err, http.StatusNotFound, `"swep" not found`)
}

func TestExplainFollowsAJobIntoTheHistory(t *testing.T) {
	r := start(t, usageWeight)
	explain := func(id string) *api.Explanation { return must(r.usher.Explain(t.Context(), id)) }
	r.occupy("team", "a", "usher_time_limit", "1h")
	r.submit(job("next", "exit 2", "team", "b"))
	r.submit(job("later", "true", "team", "b"))
	r.submit(job("after", "true", "usher_after", "next"))

	next := explain("next")
	assert.Contains(t, next.Summary, "position 1 of 3")
	assert.WithinDuration(t, time.Now().Add(time.Hour), next.Waiting.EstimatedStart, 5*time.Minute)
	later := explain("later").Waiting
	assert.Equal(t, []any{"jobs-ahead", true}, []any{later.Cause, later.EstimatedStart.IsZero()})
	assert.Contains(t, later.NoEstimate, "no time limit")
	assert.Equal(t, "dependency", explain("after").Waiting.Cause)
	assert.Equal(t, "it is running", explain("occupant").Summary)

	r.stop("occupant")
	r.wait("later")
	assert.Equal(t, api.Skipped, r.wait("after").Outcome)
	assert.Contains(t, explain("after").Summary, `"next"`)
	ended := explain("next")
	assert.Nil(t, ended.Waiting)
	assert.Equal(t, []any{api.Head, 60.0, 10.0}, []any{ended.Placement.Route, ended.Placement.AdjustedPriority, ended.Placement.Factors["usage"].Contribution})

	require.NoError(t, r.nomad.System().GarbageCollect())
	assert.Empty(t, read(r.jobs.List(nil)))
	collected := explain("next")
	assert.True(t, collected.FromHistory)
	assert.Equal(t, []any{ended.Placement, ended.Summary, 2}, []any{collected.Placement, collected.Summary, collected.Result.ExitCode})
	_, err := r.usher.Explain(t.Context(), "never")
	assertRefused(t, err, http.StatusNotFound, `job "never" not found`)
}

func TestHistoryPagesBothWays(t *testing.T) {
	r := start(t, "")
	for i := range 5 {
		r.submit(job(fmt.Sprint(i), "true", "team", fmt.Sprint("t", i%2)))
		r.wait(fmt.Sprint(i))
	}
	pages := func(options api.ListOptions) (ids string) {
		for options.PerPage = 2; ; ids += " " {
			page := must(r.usher.History(t.Context(), options))
			assert.Equal(t, 5, page.Total)
			for _, record := range page.Entries {
				ids += record.ID
			}
			if options.NextToken = page.NextToken; page.NextToken == "" {
				return ids
			}
		}
	}
	assert.Equal(t, "01 23 4", pages(api.ListOptions{}))
	assert.Equal(t, "43 21 0", pages(api.ListOptions{Reverse: true}))
	assert.Equal(t, "02 4", pages(api.ListOptions{Tenant: "t0"}))
	assert.Empty(t, pages(api.ListOptions{Queue: "other"}))

	record := must(r.usher.History(t.Context(), api.ListOptions{})).Entries[0]
	assert.Equal(t, []any{api.Succeeded, "t0", 1, int64(100), int64(50)}, []any{record.Outcome, record.Tenant, record.Count, record.CPU, record.MemoryMB})
	assert.WithinRange(t, record.StartTime, record.SubmitTime, record.FinishTime)

	for path, count := range map[string]int{"?namespace=default": 5, "?namespace=*": 5, "?namespace=other": 0} {
		assert.Equal(t, count, strings.Count(r.call("GET", "/v1/queue/history"+path, "").body, `"Outcome"`), path)
	}
	end := r.call("GET", "/v1/queue/history?tenant=nobody&reverse", "").header.Get(api.HistoryEndHeader)
	r.submit(job("late", "true"))
	r.wait("late")
	news := must(r.usher.History(t.Context(), api.ListOptions{NextToken: end})).Entries
	require.Len(t, news, 1)
	assert.Equal(t, "late", news[0].ID)
}
