package httpapi_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/state"
)

const (
	reclaiming = "preemption {\nmin_runtime = \"0s\"\ngrace = \"1h\"\n}\ntenant \"b\" {\nguarantee { memory = 50 }\n}"
	// stubborn stays until it is let go.
	stubborn = `trap "" INT TERM; touch ready; until [ -e gone ]; do sleep 0.05; done`
)

func TestBothSidesOfAPreemptionAreToldWithinTheirTokensReach(t *testing.T) {
	s, ctx, dir := startSecured(t, queueHCL("default", "")), t.Context(), t.TempDir()
	a, b := s.as(s.tenant("a")), s.as(s.tenant("b"))
	a.submit(job("borrower", "cd "+dir+";"+stubborn+"; exit 1"))
	require.Eventually(t, func() bool { return exists(dir, "ready") }, time.Minute, 10*time.Millisecond)
	b.submit(job("owed", "true"))

	config := api.ApplyRequest{HCL: queueHCL("default", reclaiming), DryRun: true}
	preview := must(s.usher.ApplyQueues(ctx, config)).Queues[0]
	require.Equal(t, 1, preview.Evicted)
	assert.Equal(t, []string{"borrower", "owed"}, []string{preview.Evictions[0].JobID, preview.Evictions[0].Preemption.JobID})
	assert.Nil(t, must(s.usher.Explain(ctx, "borrower")).Preempted, "a dry run evicts nobody")

	config.DryRun = false
	must(s.usher.ApplyQueues(ctx, config))
	s.Await("the eviction", func(view *state.View) bool { return view.Job("default", "owed").Live > 0 })
	assert.Contains(t, must(s.usher.Explain(ctx, "owed")).Summary, `it waits for job "borrower" to leave node`)
	assert.Contains(t, must(b.usher.Explain(ctx, "owed")).Summary, `it waits for a task of tenant "a" to leave node`)
	assert.Equal(t, "nominated", must(b.usher.Run(ctx, "owed")).Allocations[0].State)
	assert.Equal(t, `preempted by job "owed" within the guarantee of tenant "b"`, must(s.usher.Explain(ctx, "borrower")).Preempted.Last.Reason)
	victim := must(a.usher.Run(ctx, "borrower")).Allocations[0]
	assert.Equal(t, []any{"preempted", api.ByGuarantee, time.Hour}, []any{victim.StopCause, victim.Preemption.Rule, victim.Preemption.Grace})
	for _, path := range []string{"/v1/job/borrower/explain", "/v1/run/borrower", "/v1/job/borrower/allocations", "/v1/queue/jobs"} {
		assert.NotContains(t, ask(t, s.tenant("a").SecretID, http.MethodGet, s.URL+path, "").body, "owed", path)
	}

	touch(t, dir, "gone")
	assert.Equal(t, api.Succeeded, s.wait("owed").Outcome)
	assert.Equal(t, api.Failed, s.wait("borrower").Outcome)
	history := must(s.usher.History(ctx, api.ListOptions{Tenant: "a"})).Entries
	assert.Equal(t, "owed", history[0].Preempted.Last.JobID)
	assert.Equal(t, 2, must(a.usher.Run(ctx, "borrower")).Total, "it ran again, though it had no attempts")
}

func TestAnExpeditedJobGoesFirstAndIsAudited(t *testing.T) {
	s, ctx := startSecured(t, queueHCL("default", "max_priority = 50")), t.Context()
	s.occupy()
	s.submit(job("first", "true"))
	s.submit(job("urgent", "true"))
	must(s.usher.Expedite(ctx, "urgent"))
	assert.Equal(t, []string{"urgent", "first"}, s.order())
	must(s.usher.CancelExpedite(ctx, "urgent"))
	assert.Equal(t, []string{"first", "urgent"}, s.order())
	must(s.usher.Expedite(ctx, "urgent"))
	s.stop("occupant")
	s.wait("urgent")
	assert.Equal(t, api.Expedited, must(s.usher.Explain(ctx, "urgent")).Placement.Route)
	assert.True(t, slices.ContainsFunc(s.auditLog(), func(e audit.Entry) bool { return e.Action == "job.expedite" && e.Job == "urgent" }))
}

func TestADrainIsListedPreemptsAtItsDeadlineAndCanBeCancelled(t *testing.T) {
	r, ctx := start(t, ""), t.Context()
	r.occupy()
	node := must(r.usher.QueueNodes(ctx, api.ListOptions{})).Entries[0]
	drain := must(r.usher.StartDrain(ctx, "", api.DrainRequest{Node: node.ID, Reason: "new disk"}))
	assert.Equal(t, []any{node.Name, true}, []any{drain.Node, drain.InForce})
	assert.Equal(t, 1, must(r.usher.Drains(ctx, ""))[0].Running)

	again := must(r.usher.StartDrain(ctx, "", api.DrainRequest{Node: node.Name, Deadline: new(time.Duration(0))}))
	assert.Equal(t, []any{drain.ID, "new disk"}, []any{again.ID, again.Reason})
	r.Await("the node to be empty", func(view *state.View) bool { return view.Job("default", "occupant").Live == 0 })
	assert.Zero(t, must(r.usher.Drains(ctx, ""))[0].Running)
	assert.Equal(t, api.ByDrain, must(r.usher.Explain(ctx, "occupant")).Preempted.Last.Rule)

	for message, request := range map[string]api.DrainRequest{
		"would be over already": {From: time.Now().Add(-2 * time.Hour), Duration: time.Hour},
		"in nanoseconds":        {Duration: 3600},
		"within ten years":      {From: time.Now().AddDate(11, 0, 0)},
		"control character":     {Reason: "\x1b[2J"},
	} {
		_, err := r.usher.StartDrain(ctx, "", request)
		assertRefused(t, err, http.StatusBadRequest, message)
	}
	require.NoError(t, r.usher.CancelDrain(ctx, "", drain.ID))
	r.awaitRunning("occupant")
	assert.Empty(t, must(r.usher.Drains(ctx, "")))
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func touch(t *testing.T, dir, name string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
}
