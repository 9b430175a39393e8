//go:build e2e

package nomad

import (
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
)

// endless notes each of its starts, and exits with 0 when it is signalled.
func endless(name string) string {
	return `trap "exit 0" INT TERM; echo >> "$1/` + name + `"; ` + until("never")
}

func inNomad(status *allocator.Status) *nomad.Allocation {
	return &nomad.Allocation{ID: status.Details["nomad_allocation"]}
}

func (r *rig) restart(status *allocator.Status) {
	require.NoError(r.t, r.agent.Client.Allocations().Restart(inNomad(status), "", nil))
}

func (r *rig) stopInNomad(status *allocator.Status) {
	_, _, err := r.agent.Client.Jobs().Deregister(status.Details["nomad_job"], false, nil)
	require.NoError(r.t, err)
}

func TestRestartsInPlace(t *testing.T) {
	t.Parallel()
	agent := nomadagent.Start(t, "")
	for name, run := range map[string]func(*testing.T, *rig){
		"KilledAfterwardsIsLost":           killedAfterARestart,
		"FinishedTaskRunAgainAndKilled":    finishedTaskRunAgainAndKilled,
		"TimeLimitCountsFromTheFirstStart": timeLimitCountsFromTheFirstStart,
		"EndingByItselfAfterwardsCounts":   endingByItselfAfterARestart,
		"FailedCheckFailsTheTask":          failedCheckFailsTheTask,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newRig(t, agent, `allow = ["host_network"]`))
		})
	}
}

func killedAfterARestart(t *testing.T, r *rig) {
	setVariable := func(value string) {
		_, _, err := r.agent.Client.Variables().Update(&nomad.Variable{Path: "nomad/jobs", Items: nomad.VariableItems{"v": value}}, nil)
		require.NoError(t, err)
	}
	setVariable("1")
	task := r.task(endless("starts"))
	task.Templates = []*nomad.Template{{
		DestPath: new("local/v"), EmbeddedTmpl: new(`{{ with nomadVar "nomad/jobs" }}{{ .v }}{{ end }}`), Splay: new(time.Millisecond),
	}}
	status := r.Await(r.run(task).Id, running)
	setVariable("2")
	r.await(t, "starts", 2)
	r.stopInNomad(status)
	r.Await(status.AllocationId, lost)
}

func finishedTaskRunAgainAndKilled(t *testing.T, r *rig) {
	// One finishes at once the first time, and the other the second time.
	first := r.task(`if mkdir "$1/first"; then exit; fi; ` + endless("again"))
	second := r.task(`if mkdir "$1/second"; then ` + endless("starts") + `fi`)
	second.Name = "second"
	status := r.Await(r.run(first, second).Id, running)
	r.awaitDead(status, "main")
	r.await(t, "starts", 1)
	require.NoError(t, r.agent.Client.Allocations().RestartAllTasks(inNomad(status), nil))
	r.await(t, "again", 1)
	r.awaitDead(status, "second")
	r.stopInNomad(status)
	r.Await(status.AllocationId, lost)
}

func (r *rig) awaitDead(status *allocator.Status, task string) {
	testbinary.Wait(r.t, task+" to finish", func() bool {
		allocation, _, err := r.agent.Client.Allocations().Info(inNomad(status).ID, nil)
		return err == nil && allocation.TaskStates[task].State == "dead"
	})
}

func timeLimitCountsFromTheFirstStart(t *testing.T, r *rig) {
	allocation := r.Place(r.task(endless("starts")))
	allocation.TimeLimit = durationpb.New(time.Hour)
	r.Start(allocation)
	before := r.Await(allocation.Id, running)

	// With no leader, and so often that Nomad forgets the event of the first start.
	r.Crash()
	for starts := 1; starts <= 3; starts++ {
		r.await(t, "starts", starts)
		testbinary.Wait(t, "a restart", func() bool { return r.agent.Client.Allocations().Restart(inNomad(before), "main", nil) == nil })
	}
	r.await(t, "starts", 4)
	allocation.TimeLimit = durationpb.New(time.Since(before.Tasks[0].StartedAt.AsTime()))
	r.Lead()
	after := r.Await(allocation.Id, allocator.State_STATE_TIMED_OUT)
	require.Equal(t, before.Tasks[0].StartedAt.AsTime(), after.Tasks[0].StartedAt.AsTime())
}

func endingByItselfAfterARestart(t *testing.T, r *rig) {
	status := r.Await(r.run(r.task(`echo >> "$1/starts"; `+until("go"))).Id, running)
	r.await(t, "starts", 1)
	r.restart(status)
	r.await(t, "starts", 2)
	r.write(t, "go")
	require.Zero(t, r.Await(status.AllocationId, succeeded).Tasks[0].ExitCode)
}

func failedCheckFailsTheTask(t *testing.T, r *rig) {
	task := r.task(endless("starts"))
	task.Services = []*nomad.Service{{
		Name: "deaf", Provider: "nomad", PortLabel: "deaf",
		Checks: []nomad.ServiceCheck{{
			Name: "listens", Type: "tcp", Interval: time.Second, Timeout: time.Second, CheckRestart: &nomad.CheckRestart{Limit: 1},
		}},
	}}
	allocation := r.Place(task)
	r.edit(allocation, func(group *nomad.TaskGroup) {
		group.Networks = []*nomad.NetworkResource{{ReservedPorts: []nomad.Port{{Label: "deaf", Value: testbinary.FreePort(t)}}}}
	})
	r.Start(allocation)
	require.Contains(t, r.Await(allocation.Id, failed).Message, `check "listens" unhealthy`)
}
