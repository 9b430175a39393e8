package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestAJobFromRegistrationToPurge(t *testing.T) {
	r := start(t, "")
	registered := r.submit(job("hello", "exit 3", "team", "a"))
	evaluation := read(r.nomad.Evaluations().Info(registered.EvalID, nil))
	assert.Equal(t, "complete", evaluation.Status)
	assert.Empty(t, evaluation.FailedTGAllocs)
	require.Len(t, read(r.nomad.Evaluations().Allocations(registered.EvalID, nil)), 1, "a complete evaluation has placed what it could")

	result := r.wait("hello")
	assert.Equal(t, api.Failed, result.Outcome)
	assert.Equal(t, 3, result.ExitCode)

	stored := read(r.jobs.Info("hello", nil))
	assert.Equal(t, []any{"dead", "failed", 50, "default", registered.JobModifyIndex},
		[]any{*stored.Status, *stored.StatusDescription, *stored.Priority, *stored.NodePool, *stored.JobModifyIndex})
	assert.Equal(t, nomad.TaskGroupSummary{Failed: 1}, read(r.jobs.Summary("hello", nil)).Summary["group"])

	allocation := r.allocationOf("hello")
	assert.Equal(t, []any{"hello.group[0]", "failed", int64(100)}, []any{allocation.Name, allocation.ClientStatus, allocation.AllocatedResources.Tasks["task"].Cpu.CpuShares})
	task := allocation.TaskStates["task"]
	assert.Equal(t, []any{"dead", true, 3}, []any{task.State, task.Failed, task.Events[len(task.Events)-1].ExitCode})
	assert.Len(t, read(r.nomad.Allocations().PrefixList(allocation.ID[:8])), 1)
	assert.Len(t, read(r.nomad.Evaluations().PrefixList(registered.EvalID[:8])), 1)

	assert.Contains(t, r.submit(stored).Warnings, "is unchanged", "what is read can be registered again, and is the same job")

	stop := read(r.jobs.Deregister("hello", true, nil))
	assert.Equal(t, "job-deregister", read(r.nomad.Evaluations().Info(stop, nil)).TriggeredBy)
	_, _, err := r.jobs.Info("hello", nil)
	assertRefused(t, err, http.StatusNotFound, `job "hello" not found`)
	assert.Equal(t, 3, r.wait("hello").ExitCode, "the result outlives the job")
}

func TestAnEvaluationSaysThatItsJobWaits(t *testing.T) {
	r := start(t, "")
	r.occupy()
	many := job("many", "true")
	many.TaskGroups[0].Count = new(3)
	id := r.submit(many).EvalID

	evaluation := read(r.nomad.Evaluations().Info(id, nil))
	assert.Equal(t, "complete", evaluation.Status)
	assert.Equal(t, 2, evaluation.FailedTGAllocs["group"].CoalescedFailures)
	assert.Contains(t, evaluation.FailedTGAllocs["group"].QuotaExhausted[0], "waiting in usher's queue default: next; waits for 100 MHz")
	blocked := evaluation.BlockedEval
	assert.Equal(t, "blocked", read(r.nomad.Evaluations().Info(blocked, nil)).Status)
	assert.Equal(t, blocked, read(r.nomad.Evaluations().PrefixList(blocked[:8]))[0].ID)
	assert.Len(t, read(r.jobs.Evaluations("many", nil)), 2)
	for params, want := range map[[2]string]string{{"status", "blocked"}: blocked, {"job", "many"}: id} {
		listed := read(r.nomad.Evaluations().List(&nomad.QueryOptions{Params: map[string]string{params[0]: params[1]}}))
		require.Len(t, listed, 1, params)
		assert.Equal(t, want, listed[0].ID)
	}

	r.stop("occupant")
	r.wait("many")
	assert.Empty(t, read(r.nomad.Evaluations().Info(id, nil)).FailedTGAllocs)
	assert.Equal(t, "complete", read(r.nomad.Evaluations().Info(blocked, nil)).Status)
	assert.Len(t, read(r.nomad.Evaluations().Allocations(blocked, nil)), 3)
	assert.Equal(t, nomad.TaskGroupSummary{Complete: 1}, read(r.jobs.Summary("occupant", nil)).Summary["group"])
}

func TestDispatch(t *testing.T) {
	r := start(t, "max_priority = 70")
	r.occupy()
	assert.Empty(t, r.submit(parameterized("sweep", "true")).EvalID)
	dispatch := func(priority int, token string) string {
		options := &nomad.DispatchOptions{JobID: "sweep", Priority: priority, Payload: []byte("data"), Meta: map[string]string{"team": "a"}, IdPrefixTemplate: "x"}
		return read(r.jobs.DispatchOpts(options, &nomad.WriteOptions{IdempotencyToken: token})).DispatchedJobID
	}
	low, high := dispatch(10, "once"), dispatch(60, "")
	assert.Regexp(t, `^sweep/dispatch-x-\d+-[0-9a-f]{8}$`, low)
	assert.Equal(t, low, dispatch(10, "once"))
	assert.Equal(t, []string{high, low}, r.order())

	child := read(r.jobs.Info(low, nil))
	assert.Equal(t, []any{"sweep", true, "data", "a", 10}, []any{*child.ParentID, child.Dispatched, string(child.Payload), child.Meta["team"], *child.Priority})
	assert.Equal(t, int64(2), read(r.jobs.Summary("sweep", nil)).Children.Pending)
	assert.Contains(t, r.call("GET", "/v1/job/"+low+"/summary", "").body, `"Queued":1`, "curl need not escape the slash")
	assert.Contains(t, r.call("POST", "/v1/job/sweep/dispatch", `{"Priority": 90}`).body, "priority 90 counts as 70")

	parents := read(r.jobs.List(&nomad.QueryOptions{Prefix: "s", Filter: `ParentID == "" and ParameterizedJob is not nil`}))
	require.Len(t, parents, 1)
	assert.True(t, parents[0].ParameterizedJob)
	assert.Len(t, read(r.jobs.List(&nomad.QueryOptions{Filter: `ParentID == "sweep" and ParameterizedJob is not nil`})), 3)

	_, _, err := r.jobs.Dispatch("sweep", map[string]string{"other": "1"}, nil, "", nil)
	assertRefused(t, err, http.StatusBadRequest, `no meta key "other"`)
	_, _, err = r.jobs.DispatchOpts(&nomad.DispatchOptions{JobID: "sweep", Priority: 1<<32 + 5}, nil)
	assertRefused(t, err, http.StatusBadRequest, "priority must be from 1 to 100")
}

func TestPeriodicForce(t *testing.T) {
	r := start(t, "")
	nightly := job("nightly", "true")
	nightly.Periodic = &nomad.PeriodicConfig{Specs: []string{"0 0 1 1 * 2090"}}
	r.submit(nightly)
	evaluation := read(r.nomad.Evaluations().Info(read(r.jobs.PeriodicForce("nightly", nil)), nil))
	assert.Equal(t, api.Succeeded, r.wait(evaluation.JobID).Outcome)
	assert.Nil(t, read(r.jobs.Info(evaluation.JobID, nil)).Periodic)
	assert.Len(t, read(r.jobs.List(&nomad.QueryOptions{Filter: "Periodic is not nil"})), 1)
}

func TestOddJobIDs(t *testing.T) {
	r := start(t, "")
	r.occupy()
	ids := []string{"a", "a/summary", "a//b", "a/../b", "50%", "what?#", "é&=+", "<b>"}
	for _, id := range ids {
		r.submit(job(id, "true"))
	}
	for _, id := range ids {
		assert.Equal(t, id, *read(r.jobs.Info(id, nil)).ID)
		assert.Equal(t, id, must(r.usher.Explain(t.Context(), id)).ID)
	}
	var paged []string
	for query := (&nomad.QueryOptions{PerPage: 1, Filter: `Status == "pending"`}); ; {
		page, meta, err := r.jobs.List(query)
		require.NoError(t, err)
		paged = append(paged, page[0].ID)
		if query.NextToken = meta.NextToken; query.NextToken == "" {
			break
		}
	}
	assert.ElementsMatch(t, ids, paged)
}

func TestNamespaces(t *testing.T) {
	r := start(t, "")
	namespaces := r.nomad.Namespaces()
	lab := &nomad.WriteOptions{Namespace: "lab"}
	_, _, err := r.jobs.Register(job("same", forever), lab)
	assertRefused(t, err, http.StatusBadRequest, `namespace "lab", which does not exist`)
	_, err = namespaces.Register(&nomad.Namespace{Name: "lab", Quota: "small"}, nil)
	assertRefused(t, err, http.StatusBadRequest, "no Quota")

	must(namespaces.Register(&nomad.Namespace{Name: "lab", Description: "Research", Meta: map[string]string{"k": "v"}}, nil))
	assert.Equal(t, "v", read(namespaces.Info("lab", nil)).Meta["k"])
	assert.Len(t, read(namespaces.List(nil)), 2)
	assert.Len(t, read(namespaces.PrefixList("l", nil)), 1)

	read(r.jobs.Register(job("same", forever), lab))
	r.submit(job("same", "true"))
	for namespace, want := range map[string]int{"": 1, "lab": 1, "*": 2, "none": 0} {
		assert.Len(t, read(r.jobs.List(&nomad.QueryOptions{Namespace: namespace})), want, namespace)
		assert.Len(t, read(r.nomad.Evaluations().List(&nomad.QueryOptions{Namespace: namespace})), want, namespace)
	}
	_, err = namespaces.Delete("lab", nil)
	assertRefused(t, err, http.StatusConflict, "unfinished jobs")
	read(r.jobs.Deregister("same", true, lab))
	must(namespaces.Delete("lab", nil))
	_, _, err = namespaces.Info("lab", nil)
	assertRefused(t, err, http.StatusNotFound, "not found")
}

func TestRegistrationIsCheckedAndAppliedOnce(t *testing.T) {
	r := start(t, `tenant "small" { max_queued = 1 }`)
	r.occupy()
	index := read(r.jobs.EnforceRegister(job("checked", "true"), 0, nil)).JobModifyIndex
	_, _, err := r.jobs.EnforceRegister(job("checked", "false"), index+1, nil)
	assertRefused(t, err, http.StatusConflict, nomad.RegisterEnforceIndexErrPrefix)
	read(r.jobs.EnforceRegister(job("checked", "false"), index, nil))

	r.submit(parameterized("sweep", "true"))
	first := r.call("PUT", "/v1/job/sweep/dispatch", "", api.RequestIDHeader, "mine")
	assert.Equal(t, first.body, r.call("PUT", "/v1/job/sweep/dispatch", "", api.RequestIDHeader, "mine").body)
	assert.Equal(t, int64(1), read(r.jobs.Summary("sweep", nil)).Children.Pending)

	r.submit(job("one", "true", "team", "small"))
	full := r.call("POST", "/v1/jobs", string(must(json.Marshal(map[string]any{"Job": job("two", "true", "team", "small")}))))
	assert.Equal(t, http.StatusTooManyRequests, full.status)
	assert.Equal(t, "1", full.header.Get("Retry-After"))
	assert.Contains(t, full.body, "max_queued of 1")
}

func TestValidateAndParse(t *testing.T) {
	r := start(t, "")
	assert.Empty(t, read(r.jobs.Validate(job("fine", "true"), nil)).Error)
	isolated := job("isolated", "true")
	isolated.TaskGroups[0].Tasks[0].Driver = "exec"
	assert.Contains(t, read(r.jobs.Validate(isolated, nil)).Error, `cannot run driver "exec"`)
	assert.Empty(t, read(r.jobs.List(nil)))

	const spec = `variable "word" {}
job "parsed" {
  type = "batch"
  task "say" {
    driver = "raw_exec"
    config {
      command = "/bin/echo"
      args    = [%s]
    }
  }
}`
	parsed := must(r.jobs.ParseHCLOpts(&nomad.JobsParseRequest{JobHCL: fmt.Sprintf(spec, "var.word"), Variables: `word = "hi"`, Canonicalize: true}))
	assert.Equal(t, []any{"hi"}, parsed.TaskGroups[0].Tasks[0].Config["args"])
	assert.Equal(t, 50, *parsed.Priority)
	_, err := r.jobs.ParseHCLOpts(&nomad.JobsParseRequest{JobHCL: fmt.Sprintf(spec, fmt.Sprintf("file(%q)", r.ConfigFile)), Variables: `word = "hi"`})
	assertRefused(t, err, http.StatusBadRequest, "input.hcl:8")
}

func TestBlockingQueries(t *testing.T) {
	r := start(t, "")
	r.occupy()
	r.submit(job("watched", "true"))
	_, meta, err := r.jobs.Info("watched", nil)
	require.NoError(t, err)
	assert.True(t, meta.KnownLeader)

	woken := make(chan *nomad.Job, 1)
	go func() {
		changed, _, _ := r.jobs.Info("watched", &nomad.QueryOptions{WaitIndex: meta.LastIndex})
		woken <- changed
	}()
	listed := make(chan []*nomad.JobListStub, 1)
	go func() {
		stubs, _, _ := r.jobs.List(&nomad.QueryOptions{WaitIndex: meta.LastIndex})
		listed <- stubs
	}()

	began := time.Now()
	_, unchanged, err := r.jobs.Info("watched", &nomad.QueryOptions{WaitIndex: meta.LastIndex, WaitTime: 200 * time.Millisecond})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, time.Since(began), 200*time.Millisecond)
	assert.Equal(t, meta.LastIndex, unchanged.LastIndex)

	r.submit(job("other", "true"))
	assert.Len(t, <-listed, 3)
	must(r.usher.SetPriority(t.Context(), "watched", 7))
	assert.Equal(t, 7, *(<-woken).Priority, "only its own job wakes the query")
}

func TestJobsFromOtherClients(t *testing.T) {
	r := start(t, "")
	r.occupy()
	body := string(must(json.Marshal(map[string]any{"Job": job("json", "true")})))
	r.submit(job("json", "true"))
	edit := func(old, new string) string { return strings.Replace(body, old, new, 1) }
	for name, text := range map[string]string{
		"plain":                body,
		"a byte order mark":    "\ufeff" + body + "\r\n",
		"UTF-16":               "\xff\xfe" + strings.Join(strings.Split(body, ""), "\x00") + "\x00",
		"no outer key":         r.call("GET", "/v1/job/json", "").body,
		"lower case":           edit(`"Job"`, `"job"`),
		"empty foreign fields": edit(`{"Job":{`, `{"Token":null,"Job":{"VaultToken":"",`),
		"a large source":       edit(`{"Job"`, `{"Submission":{"Source":"`+strings.Repeat("#", 1<<20)+`"},"Job"`),
	} {
		got := r.call("POST", "/v1/jobs", text)
		assert.Equal(t, http.StatusOK, got.status, "%s: %s", name, got.body)
	}
	assert.Equal(t, uint64(0), *read(r.jobs.Info("json", nil)).Version)
	assert.Contains(t, r.call("POST", "/v1/jobs", edit(`"Priority":null`, `"Prority":9`)).body, `unknown field "Prority" in Job; did you mean "Priority"?`)
	assert.Contains(t, r.call("POST", "/v1/jobs", edit(`{"Job"`, `{"EnforceIndx":true,"Job"`)).body, `unknown field "EnforceIndx"`)
	assert.Contains(t, r.call("POST", "/v1/jobs", edit(`{"Job"`, `{"EnforceIndex":true,"Token":null,"Job"`)).body, "job already exists")
	assert.Contains(t, r.call("POST", "/v1/job/other", body).body, "another ID")
}

func TestAJobsAllocationsArePagedAndFiltered(t *testing.T) {
	r := start(t, "")
	sweep := job("sweep", "true")
	sweep.TaskGroups[0].Count = new(3)
	r.submit(sweep)
	r.wait("sweep")

	first, meta, err := r.nomad.Jobs().Allocations("sweep", false, &nomad.QueryOptions{PerPage: 2})
	require.NoError(t, err)
	require.Len(t, first, 2)
	rest := read(r.nomad.Jobs().Allocations("sweep", false, &nomad.QueryOptions{PerPage: 2, NextToken: meta.NextToken}))
	require.Len(t, rest, 1)
	assert.Equal(t, rest, read(r.nomad.Jobs().Allocations("sweep", false, &nomad.QueryOptions{Filter: `Name contains "[2]"`})))
	_, _, err = r.nomad.Jobs().Allocations("sweep", false, &nomad.QueryOptions{NextToken: "x"})
	assertRefused(t, err, http.StatusBadRequest, "did not come from this list")
}
