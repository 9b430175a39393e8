package leader_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/state"
)

func TestMain(m *testing.M) {
	rogue.Serve()
	testbinary.Main(m)
}

// Scripts for tasks.
const (
	forever = "exec sleep 600"
	quick   = "true"
)

const (
	ageWeight   = "weight \"age\" {\nweight = 10\nmax_age = \"1h\"\n}\n"
	usageWeight = "weight \"usage\" { weight = 10 }\n"
	sizeWeight  = "weight \"size\" {\nweight = 10\nmax_size = 2000\n}\n"
	allWeights  = ageWeight + usageWeight + sizeWeight
)

// queueBlock returns a queue that has room for slots of the tests' jobs, with meta.team for tenant.
func queueBlock(name string, slots int, body string) string {
	return fmt.Sprintf("queue %q {\ntenant_by = \"meta.team\"\nallocator \"local\" {\ncpu = %d\nmemory = %[2]d\n}\n%s\n}\n", name, 100*slots, body)
}

// rig is a server in this process, with real plugins and tasks.
type rig struct {
	*agenttest.Agent
	t testing.TB
}

func start(t *testing.T, slots int, body string) rig {
	t.Parallel()
	return rig{agenttest.Start(t, queueBlock("default", slots, body)), t}
}

// job takes one slot, and is not retried.
func job(id, team, script string, edits ...func(*nomad.Job)) *nomad.Job {
	j := &nomad.Job{ID: &id, Type: new("batch"), Meta: map[string]string{"team": team}, TaskGroups: []*nomad.TaskGroup{{
		Name:             new("main"),
		RestartPolicy:    &nomad.RestartPolicy{Attempts: new(0)},
		ReschedulePolicy: &nomad.ReschedulePolicy{Attempts: new(0)},
		Tasks: []*nomad.Task{{
			Name: "main", Driver: "raw_exec", Config: map[string]any{"command": "/bin/sh", "args": []any{"-c", script}},
			Resources: &nomad.Resources{CPU: new(100), MemoryMB: new(100)},
		}},
	}}}
	for _, edit := range edits {
		edit(j)
	}
	return j
}

func priority(n int) func(*nomad.Job)         { return func(j *nomad.Job) { j.Priority = &n } }
func meta(key, value string) func(*nomad.Job) { return func(j *nomad.Job) { j.Meta[key] = value } }
func inQueue(name string) func(*nomad.Job)    { return func(j *nomad.Job) { j.NodePool = &name } }
func parameterized(j *nomad.Job)              { j.ParameterizedJob = &nomad.ParameterizedJobConfig{} }

func slots(n int) func(*nomad.Job) {
	return func(j *nomad.Job) {
		j.TaskGroups[0].Tasks[0].Resources = &nomad.Resources{CPU: new(100 * n), MemoryMB: new(100 * n)}
	}
}

func (r rig) submit(jobs ...*nomad.Job) {
	r.t.Helper()
	for _, j := range jobs {
		_, err := r.Server.Register(r.t.Context(), leader.Registration{Job: j})
		require.NoError(r.t, err)
	}
}

// occupy runs a job until it is stopped.
func (r rig) occupy(id, team string, edits ...func(*nomad.Job)) {
	r.t.Helper()
	r.submit(job(id, team, forever, edits...))
	r.awaitRunning(id)
}

func (r rig) dispatch(parent string, priority int32) (string, error) {
	result, err := r.Server.Dispatch(r.t.Context(), state.JobID{Namespace: "default", ID: parent}, api.Dispatch{Priority: int(priority)}, "")
	return result.GetJobId(), err
}

func (r rig) flood(parent string, children int) {
	r.t.Helper()
	var clients errgroup.Group
	clients.SetLimit(64)
	for range children {
		clients.Go(func() error {
			_, err := r.dispatch(parent, 0)
			return err
		})
	}
	require.NoError(r.t, clients.Wait())
}

func (r rig) commit(command *state.Command) {
	r.t.Helper()
	_, err := r.Server.Commit(r.t.Context(), command)
	require.NoError(r.t, err)
}

func (r rig) stop(id string) {
	r.t.Helper()
	r.commit(&state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{{Namespace: "default", Id: id}}}}})
}

func (r rig) apply(hcl string) ([]leader.Applied, error) {
	r.t.Helper()
	return r.Server.ApplyQueues(r.t.Context(), leader.QueueChange{Configs: r.parse(hcl), Source: "a test"})
}

func (r rig) parse(hcl string) []*state.QueueConfig {
	r.t.Helper()
	queues, err := config.ParseQueues("new.hcl", []byte(hcl))
	require.NoError(r.t, err)
	return queues
}

func (r rig) job(id string) *state.Job { return r.Store.View().Job("default", id) }

func (r rig) awaitRunning(id string) {
	r.t.Helper()
	r.Await(id+" to run", func(view *state.View) bool {
		progress := view.Job("default", id).GetProgress()
		return len(progress) > 0 && progress[0].Running > 0
	})
}

func (r rig) awaitEnd(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		r.Await(id+" to end", func(view *state.View) bool { return view.Job("default", id).Finished() })
	}
}

func (r rig) settle() {
	r.t.Helper()
	require.NoError(r.t, r.Server.Settle(r.t.Context(), "default"))
}

// placed returns the job of each allocation, in the order of placement.
func (r rig) placed() (ids []string) {
	bySequence := func(a, b *state.Allocation) int { return cmp.Compare(a.Sequence, b.Sequence) }
	for _, allocation := range slices.SortedFunc(r.Store.View().Allocations("", ""), bySequence) {
		ids = append(ids, allocation.JobId)
	}
	return ids
}

func (r rig) ranking() *leader.Ranking {
	r.t.Helper()
	ranking, err := r.Server.Ranking(r.t.Context(), "default", 0)
	require.NoError(r.t, err)
	return ranking
}

// plugin returns the status of a plugin of the default queue, once it is healthy.
func (r rig) plugin(name string) (found api.RunningPlugin) {
	r.t.Helper()
	testbinary.Wait(r.t, name+" to be healthy", func() bool {
		for _, status := range r.Plugins().Status() {
			if status.Queue == "default" && status.Name == name {
				found = status
			}
		}
		return found.Health == pluginhost.Healthy
	})
	return found
}

func numbered(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%s%d", prefix, i))
	}
	return ids
}

func order(ranking *leader.Ranking) (ids []string) {
	for position := 1; position <= ranking.Len(); position++ {
		job := ranking.Standing(position).Job
		ids = append(ids, job.Id)
	}
	return ids
}

func scores(ranking *leader.Ranking) map[string]float64 {
	totals := map[string]float64{}
	for position := 1; position <= ranking.Len(); position++ {
		standing := ranking.Standing(position)
		totals[standing.Job.Id] = standing.Score.Total
	}
	return totals
}
