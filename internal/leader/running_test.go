package leader_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// alive is false for a process that has ended, even if nobody has waited for it.
func alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !bytes.Contains(stat, []byte(") Z "))
	}
	return syscall.Kill(pid, 0) == nil
}

func lines(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Fields(string(text))
}

// untilExists is a script that waits for a file.
func untilExists(path string) string { return fmt.Sprintf("until [ -e %s ]; do sleep 0.1; done", path) }

func TestAJobRunsAndItsResultAndLogsComeBack(t *testing.T) {
	r := start(t, 1, allWeights)
	r.submit(job("parent", "a", `cat "$NOMAD_TASK_DIR/in"; echo " $NOMAD_META_team"; exit 3`, func(j *nomad.Job) {
		j.ParameterizedJob = &nomad.ParameterizedJobConfig{MetaOptional: []string{"team"}}
		j.TaskGroups[0].Tasks[0].DispatchPayload = &nomad.DispatchPayloadConfig{File: "in"}
	}))
	dispatch := func() string {
		request := api.Dispatch{Payload: []byte("hello"), Meta: map[string]string{"team": "b"}, IdPrefixTemplate: "nightly"}
		result, err := r.Server.Dispatch(t.Context(), state.JobID{Namespace: "default", ID: "parent"}, request, "request-1")
		require.NoError(t, err)
		return result.JobId
	}
	id := dispatch()
	assert.Regexp(t, `^parent/dispatch-nightly-\d+-`, id)
	assert.Equal(t, id, dispatch(), "a repeated request makes no second child")
	r.awaitEnd(id)
	assert.Equal(t, state.Job_FAILED, r.job(id).Outcome)
	assert.EqualValues(t, 3, r.job(id).Failure.ExitCode)

	allocations := slices.Collect(r.Store.View().Allocations("", ""))
	require.Len(t, allocations, 1)
	var out bytes.Buffer
	require.NoError(t, r.Server.Logs(t.Context(), &allocator.LogsRequest{AllocationId: allocations[0].Id, Task: "main"}, &out))
	assert.Equal(t, "hello b\n", out.String())
}

func TestAJobThatCannotRunIsRefusedByName(t *testing.T) {
	r := start(t, 1, "")
	for cause, edit := range map[string]func(*nomad.Job){
		"docker":    func(j *nomad.Job) { j.TaskGroups[0].Tasks[0].Driver = "docker" },
		"node_pool": inQueue("nowhere"),
		"batch":     func(j *nomad.Job) { j.Type = nil },
	} {
		_, err := r.Server.Register(t.Context(), leader.Registration{Job: job("bad", "a", quick, edit)})
		assert.ErrorIs(t, err, state.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
	assert.Nil(t, r.job("bad"))
}

func TestAHangingTaskIsStoppedWithItsChildren(t *testing.T) {
	r := start(t, 1, "")
	pidFile := filepath.Join(r.Dir, "child")
	r.submit(job("hangs", "a", "sleep 600 & echo $! > "+pidFile+"; wait", meta("usher_time_limit", "2s")), job("next", "a", quick))
	r.awaitEnd("hangs", "next")
	assert.Equal(t, state.Job_TIMED_OUT, r.job("hangs").Outcome)
	assert.Equal(t, state.Job_SUCCEEDED, r.job("next").Outcome, "the slot is reused")
	require.Len(t, lines(pidFile), 1)
	child, err := strconv.Atoi(lines(pidFile)[0])
	require.NoError(t, err)
	testbinary.Wait(t, "the task's child to end", func() bool { return !alive(child) })
}

func TestAFailedTaskIsRetriedAfterItsDelay(t *testing.T) {
	r := start(t, 1, "")
	mark := filepath.Join(r.Dir, "tried")
	r.submit(job("flaky", "a", fmt.Sprintf("[ -e %s ] || { touch %[1]s; exit 1; }", mark), func(j *nomad.Job) {
		j.TaskGroups[0].RestartPolicy = &nomad.RestartPolicy{Attempts: new(1), Delay: new(300 * time.Millisecond), Mode: new("fail")}
	}))
	r.awaitEnd("flaky")
	assert.Equal(t, state.Job_SUCCEEDED, r.job("flaky").Outcome)
	tries := slices.Collect(r.Store.View().JobAllocations(r.job("flaky")))
	require.Len(t, tries, 2)
	assert.GreaterOrEqual(t, tries[1].PlacedAt-tries[0].PlacedAt, int64(300))
}

func TestACappedParentBlocksNobody(t *testing.T) {
	r := start(t, 6, allWeights)
	r.submit(job("capped", "a", forever, parameterized, meta("usher_max_running", "5")))
	r.flood("capped", 1000)
	r.submit(job("other", "a", quick, priority(1)))
	r.awaitEnd("other")
	r.settle()
	children := r.job("capped").Children
	assert.EqualValues(t, []int64{5, 995}, []int64{children.Running, children.Pending})

	r.submit(job("bystander", "a", quick, slots(6)))
	stopped, err := r.Server.StopSelected(t.Context(), leader.Selection{Namespace: "default", ParentID: "capped"})
	require.NoError(t, err)
	assert.Equal(t, 995, stopped.Jobs)
	assert.EqualValues(t, 5, r.job("capped").Children.Running)
	assert.Equal(t, []string{"bystander"}, order(r.ranking()))
}

func TestStoppingATenantsWaitingJobsSparesTheRest(t *testing.T) {
	r := start(t, 1, "")
	r.occupy("running", "a")
	r.submit(job("a1", "a", quick), job("b1", "b", quick), job("a2", "a", quick))
	stopped, err := r.Server.StopSelected(t.Context(), leader.Selection{Queue: "default", Tenant: "a"})
	require.NoError(t, err)
	assert.Equal(t, 2, stopped.Jobs)
	assert.False(t, r.job("running").Stopped)
	assert.Equal(t, []string{"b1"}, order(r.ranking()))
}

func TestAJobAfterAFailedOneNeverStarts(t *testing.T) {
	r := start(t, 4, "")
	gate := filepath.Join(r.Dir, "gate")
	r.submit(job("a", "x", untilExists(gate)+"; exit 1"), job("b", "x", quick, meta("usher_after", "a")), job("c", "x", quick, meta("usher_after_any", "a")))
	r.awaitRunning("a")
	r.settle()
	require.Equal(t, []string{"a"}, r.placed())
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	r.awaitEnd("b", "c")
	assert.Equal(t, []string{"a", "c"}, r.placed())
	assert.Equal(t, state.Job_SKIPPED, r.job("b").Outcome)
	assert.Contains(t, r.job("b").Failure.Message, `"a"`)
}

func TestAKilledAllocatorIsRelaunchedAndAdoptsItsTasks(t *testing.T) {
	r := start(t, 1, "")
	gate, starts := filepath.Join(r.Dir, "gate"), filepath.Join(r.Dir, "starts")
	r.submit(job("long", "a", "echo long >> "+starts+"; "+untilExists(gate)))
	r.awaitRunning("long")
	require.NoError(t, syscall.Kill(r.plugin("local").PID, syscall.SIGKILL))
	r.submit(job("next", "a", "echo next >> "+starts))
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	r.awaitEnd("long", "next")
	assert.Equal(t, state.Job_SUCCEEDED, r.job("long").Outcome)
	assert.Equal(t, []string{"long", "next"}, lines(starts))
	assert.Equal(t, 1, r.plugin("local").Restarts)
}

func TestFinishedJobsAreCollectedInTime(t *testing.T) {
	t.Parallel()
	r := rig{agenttest.Start(t, "server { job_gc_threshold = \"1s\" }\n"+queueBlock("default", 2, "")), t}
	r.occupy("running", "a")
	r.submit(job("done", "a", quick))
	view := r.Await("collection", func(view *state.View) bool { return view.Job("default", "done") == nil })
	assert.Equal(t, state.Job_SUCCEEDED, view.Record("default", "done").GetOutcome())
	assert.Equal(t, []string{"running"}, r.placed())
}
