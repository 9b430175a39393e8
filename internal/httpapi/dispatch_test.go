package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

const batchPath = "/v1/job/sweep/dispatch/batch"

func (r *rig) dispatchBatch(jobs []api.Dispatch, headers ...string) []api.DispatchResult {
	r.t.Helper()
	answer := r.call(http.MethodPut, batchPath, string(must(json.Marshal(api.DispatchBatch{Jobs: jobs}))), headers...)
	require.Equal(r.t, http.StatusOK, answer.status, answer.body)
	var batch api.DispatchBatchResult
	require.NoError(r.t, json.Unmarshal([]byte(answer.body), &batch))
	require.Len(r.t, batch.Results, len(jobs))
	return batch.Results
}

func TestABatchIsQueuedInOrderWithAResultForEachJob(t *testing.T) {
	r := start(t, `tenant "full" { max_queued = 1 }`)
	r.occupy()
	r.submit(parameterized("sweep", "true"))
	full := api.Dispatch{Meta: map[string]string{"team": "full"}}
	results := r.dispatchBatch([]api.Dispatch{
		{IdPrefixTemplate: "z"}, {Priority: 1000}, full, {Meta: map[string]string{"colour": "red"}}, full, {IdPrefixTemplate: "a"},
	})

	assert.Equal(t, []string{results[0].DispatchedJobID, results[2].DispatchedJobID, results[5].DispatchedJobID}, r.order())
	assert.Equal(t, results[5].DispatchedJobID, read(r.nomad.Evaluations().Info(results[5].EvalID, nil)).JobID)
	for position, want := range map[int]string{1: "400 .*priority", 3: `400 .*no meta key "colour"`, 4: "429 .*max_queued"} {
		assert.Regexp(t, want, fmt.Sprint(results[position].Status, " ", results[position].Error))
		assert.Empty(t, results[position].DispatchedJobID)
	}
}

func TestARepeatedBatchMakesNothingNew(t *testing.T) {
	r := start(t, "")
	r.occupy()
	r.submit(parameterized("sweep", "true"))
	view := r.Server.Store().View
	jobs, before := make([]api.Dispatch, 3000), view().Header().Index
	first := r.dispatchBatch(jobs, api.RequestIDHeader, "once")
	assert.LessOrEqual(t, view().Header().Index-before, uint64(10), "commits for 3,000 jobs")

	assert.Equal(t, first, r.dispatchBatch(jobs, api.RequestIDHeader, "once"))
	assert.EqualValues(t, len(jobs), view().Job("default", "sweep").Children.Pending)
	assert.Equal(t, http.StatusConflict, r.call(http.MethodPut, batchPath, `{"Jobs": [{}]}`, api.RequestIDHeader, "once").status)
}

func TestABatchOfLargeJobsIsSplitIntoSmallEntries(t *testing.T) {
	r := start(t, "")
	r.occupy()
	r.submit(parameterized("sweep", "true"))
	jobs := make([]api.Dispatch, 128)
	for i := range jobs {
		jobs[i].Payload = make([]byte, 16<<10)
	}
	perEntry := map[uint64]int{}
	for _, result := range r.dispatchBatch(jobs) {
		perEntry[r.Server.Store().View().Job("default", result.DispatchedJobID).CreateIndex] += 16 << 10
	}
	for _, size := range perEntry {
		assert.Less(t, size, 512<<10)
	}
}

func TestABadBatchIsRefusedWhole(t *testing.T) {
	r := start(t, "")
	r.submit(parameterized("sweep", "true"))
	r.occupy()
	for _, bad := range []struct{ path, body, want string }{
		{batchPath, `{}`, "400 the batch has no jobs"},
		{batchPath, `{"Jobs": [{}, {"Mata": {}}]}`, `400 .*unknown field "Mata" in Jobs\[1\]`},
		{batchPath, `{"Jobs": [{"Meta": {"team": 1}}]}`, `400 .*Jobs\[0\].Meta.team must be a string, not 1`},
		{batchPath, `{"Jobs": [` + strings.Repeat("{},", 10_000) + `{}]}`, "413 .*limit of 10000"},
		{batchPath, `{"Jobs": [` + strings.Repeat("{},", 1_000_000) + `{}], "Jobs": []}`, "413 .*limit of 10000"},
		{"/v1/job/occupant/dispatch/batch", `{"Jobs": [{}]}`, "400 .*not parameterized"},
		{"/v1/job/missing/dispatch/batch", `{"Jobs": [{}]}`, "404 .*not found"},
	} {
		answer := r.call(http.MethodPut, bad.path, bad.body)
		assert.Regexp(t, bad.want, fmt.Sprint(answer.status, " ", answer.body))
	}
	assert.Empty(t, r.order())
}

func TestLongPagesEndWhereTheNextBegins(t *testing.T) {
	r := start(t, "")
	r.occupy()
	r.submit(parameterized("sweep", "true"))
	var want, got []string
	for _, result := range r.dispatchBatch(make([]api.Dispatch, 1300)) {
		want = append(want, result.DispatchedJobID)
	}
	query := &nomad.QueryOptions{Filter: `Status == "pending"`}
	require.Len(t, read(r.jobs.List(query)), len(want))
	for _, size := range []int32{512, 513, 600} {
		query.PerPage = size
		page, meta, err := r.jobs.List(query)
		require.NoError(t, err)
		require.Len(t, page, min(int(size), len(want)-len(got)))
		for _, job := range page {
			got = append(got, job.ID)
		}
		query.NextToken = meta.NextToken
	}
	assert.Empty(t, query.NextToken)
	assert.ElementsMatch(t, want, got)
}
