package nomad

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
)

// What needs a real Nomad is tested in e2e/nomad.

func TestConfigKeepsSecretsOut(t *testing.T) {
	for body, want := range map[string]string{
		`token = "hunter2"`:                    "Use token_file",
		`address = "https://me:hunter2@nomad"`: "NOMAD_HTTP_AUTH",
		`address = "nomad:4646"`:               "must be a URL",
		`namespace = "*"`:                      "Name one namespace",
	} {
		_, err := New().Configure(t.Context(), base.Config{File: "a.hcl", Line: 4, Body: []byte(body)})
		require.Regexp(t, `^a.hcl:4,.*`+want, err)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTokenFileAsEditorsSaveIt(t *testing.T) {
	for _, content := range []string{"a-1", "a-1\n", "\ufeffa-1\r\n\r\n", " a-1 ", "\xff\xfea\x00-\x001\x00\r\x00\n\x00"} {
		require.Equal(t, "a-1", plainToken([]byte(content)), "%q", content)
	}
	require.Empty(t, plainToken([]byte("Secret ID = a-1")))
}

func TestTranslateLeavesCountAndRetriesToUsher(t *testing.T) {
	source := api.NewBatchJob("report", "report", "global", 70)
	source.Periodic = &api.PeriodicConfig{Spec: new("@daily")}
	source.NodePool, source.Constraints = new("a-queue"), []*api.Constraint{api.NewConstraint("${meta.rack}", "=", "r7")}
	docker := map[string]any{"image": "busybox", "mount": []any{map[string]any{"type": "tmpfs"}}}
	source.AddTaskGroup(api.NewTaskGroup("other", 1).AddTask(api.NewTask("t", "exec")))
	source.AddTaskGroup(api.NewTaskGroup("g", 100).AddTask(&api.Task{Name: "t", Driver: "docker", Config: docker}))
	source.Canonicalize()
	encoded, err := json.Marshal(source)
	require.NoError(t, err)
	work, err := workload.Decode(&allocator.Allocation{Id: "a", JobId: "report", Group: "g", Job: encoded})
	require.NoError(t, err)

	job, err := translate(work, jobRef{"ns", "usher-a"}, "batch", "")
	require.NoError(t, err)
	job = pinned(job, "n1")
	require.Nil(t, job.Periodic)
	require.Equal(t, []any{"usher-a", "report", "batch", 70}, []any{*job.ID, *job.Name, *job.NodePool, *job.Priority})
	require.Equal(t, append(source.Constraints, api.NewConstraint("${node.unique.id}", "=", "n1")), job.Constraints)
	require.Len(t, job.TaskGroups, 1)
	group := job.TaskGroups[0]
	require.Equal(t, []int{1, 0, 0}, []int{*group.Count, *group.ReschedulePolicy.Attempts, *group.Tasks[0].RestartPolicy.Attempts})
	require.Equal(t, docker, group.Tasks[0].Config)
}

func TestCapacityChanges(t *testing.T) {
	node := func(id, pool string) *api.Node {
		n := &api.Node{ID: id, NodePool: pool, Status: "ready", SchedulingEligibility: "eligible"}
		n.NodeResources, n.ReservedResources = new(api.NodeResources), new(api.NodeReservedResources)
		n.NodeResources.Cpu.CpuShares, n.ReservedResources.Cpu.CpuShares = 1100, 100
		return n
	}
	using := func(job, node, status string) *alloc {
		task := &api.AllocatedTaskResources{Cpu: api.AllocatedCpuResources{CpuShares: 300}}
		return &alloc{ID: job, JobID: job, NodeID: node, ClientStatus: status,
			AllocatedResources: &api.AllocatedResources{Tasks: map[string]*api.AllocatedTaskResources{"t": task}}}
	}
	c := newCapacity("batch", func(job jobRef) *allocator.Allocation {
		return map[string]*allocator.Allocation{"ours": {NodeId: "n1"}}[job.id]
	})
	expect := func(want map[string]int64) {
		t.Helper()
		got, change := map[string]int64{}, c.changes()
		for _, node := range change.GetNodes() {
			got[node.Id] = node.Available.CpuMhz
		}
		for _, id := range change.GetRemoved() {
			got[id] = -1
		}
		require.Equal(t, want, got)
	}

	c.reset([]*api.Node{node("n1", "batch"), node("n2", "batch"), node("n3", "web")}, []*alloc{using("service", "n1", "running")})
	expect(map[string]int64{"n1": 700, "n2": 1000})
	c.setAlloc(using("ours", "n1", "pending"))
	expect(map[string]int64{})
	c.setAlloc(using("service", "n1", "complete"))
	c.setAlloc(using("purged", "n2", "running"))
	expect(map[string]int64{"n1": 1000, "n2": 700})
	c.removeJob(jobRef{id: "purged"})
	ineligible := node("n1", "batch")
	ineligible.SchedulingEligibility = "ineligible"
	c.setNode(ineligible)
	expect(map[string]int64{"n1": -1, "n2": 1000})
	c.reset([]*api.Node{node("n1", "batch")}, nil)
	expect(map[string]int64{"n1": 1000, "n2": -1})
}

func TestADriverThatIsFoundButBrokenDoesNotCount(t *testing.T) {
	node := func(id string, healthy bool) *api.Node {
		return &api.Node{
			ID: id, Status: "ready", SchedulingEligibility: "eligible", NodeResources: new(api.NodeResources),
			Attributes: map[string]string{"driver.docker": "1"}, Drivers: map[string]*api.DriverInfo{"docker": {Detected: true, Healthy: healthy}},
		}
	}
	c := newCapacity(api.NodePoolAll, nil)
	c.reset([]*api.Node{node("broken", true), node("sound", true)}, nil)
	c.changes()
	c.setNode(node("broken", false))
	require.NotContains(t, c.changes().GetNodes()[0].Attributes, "attr.driver.docker")
	group := &api.TaskGroup{Tasks: []*api.Task{{Driver: "docker"}}}
	require.False(t, c.runs("broken", group))
	require.Equal(t, []string{"sound"}, c.alternatives("broken", group))
}

// The races here are too narrow to stage on a real agent.
func TestOutcomeOfAStoppedJob(t *testing.T) {
	for name, test := range map[string]struct {
		events  []string
		ran     time.Duration
		ordered bool
		want    allocator.State
	}{
		"ended by itself just before the stop": {[]string{"Started", "Terminated", "Killing"}, time.Minute, true, allocator.State_STATE_SUCCEEDED},
		"ended by itself just after its limit": {[]string{"Started", "Terminated"}, 2 * time.Hour, false, allocator.State_STATE_SUCCEEDED},
		"killed before it started":             {[]string{"Received", "Killing"}, 0, false, allocator.State_STATE_WITHDRAWN},
		"killed on order":                      {[]string{"Started", "Killing", "Terminated"}, time.Minute, true, allocator.State_STATE_STOPPED},
		"killed at its limit":                  {[]string{"Started", "Killing", "Terminated"}, time.Hour, false, allocator.State_STATE_TIMED_OUT},
		"killed between two runs":              {[]string{"Started", "Restart Signaled", "Terminated", "Restarting", "Killing"}, time.Minute, false, allocator.State_STATE_LOST},
		"killed while it restarts":             {[]string{"Started", "Restart Signaled", "Terminated", "Killing"}, time.Minute, false, allocator.State_STATE_LOST},
		"killed while it starts":               {[]string{"Received", "Killing", "Started", "Terminated"}, time.Minute, false, allocator.State_STATE_LOST},
		"killed more than ten events ago":      {[]string{"Signaling", "Terminated", "Killed"}, time.Minute, false, allocator.State_STATE_LOST},
		"gone after its node restarted":        {[]string{"Started", "Failed Restoring Task"}, time.Minute, false, allocator.State_STATE_LOST},
		"preempted long ago, within its limit": {[]string{"Started", "Killing", "Terminated"}, time.Minute, false, allocator.State_STATE_LOST},
	} {
		task := &api.TaskState{State: "dead"}
		if test.ran > 0 {
			task.StartedAt = time.Now().Add(-24 * time.Hour)
			task.FinishedAt = task.StartedAt.Add(test.ran)
		}
		for _, event := range test.events {
			task.Events = append(task.Events, &api.TaskEvent{Type: event})
		}
		known := news{stop: test.ordered, alloc: &alloc{DesiredStatus: "stop", ClientStatus: "complete", TaskStates: map[string]*api.TaskState{"t": task}}}
		tracker := &tracker{allocation: &allocator.Allocation{TimeLimit: durationpb.New(time.Hour)}}
		require.False(t, tracker.status(known).GetState().Final(), "%s: no outcome while Nomad could replace it", name)
		tracker.sealed = true
		require.Equal(t, test.want, tracker.status(known).State, name)
	}
}

func TestAGangsPortIsPublishedFromDocker(t *testing.T) {
	place := &allocator.Gang{Size: 2, FirstAllocationId: "a"}
	group := api.NewTaskGroup("g", 1).AddTask(&api.Task{Driver: "docker", Config: map[string]any{"ports": []any{"http"}}})
	joinGang(group, jobRef{"ns", "usher-a"}, place)
	require.Equal(t, []api.Port{{Label: "usher_gang", Value: workload.GangPort(place)}}, group.Networks[0].ReservedPorts)
	require.Equal(t, []any{"http", "usher_gang"}, group.Tasks[0].Config["ports"])
}
