//go:build e2e

package nomad

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

const (
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	lost      = allocator.State_STATE_LOST
	withdrawn = allocator.State_STATE_WITHDRAWN
)

// rig drives the allocator without a server.
type rig struct {
	*conformance.Rig
	notes
	t     *testing.T
	agent *nomadagent.Agent
}

func newRig(t *testing.T, agent *nomadagent.Agent, config string) *rig {
	notes := newNotes(t)
	r := &rig{Rig: conformance.NewRig(t, engine(agent, config)), notes: notes, t: t, agent: agent}
	require.Empty(t, r.Lead())
	return r
}

func (r *rig) run(tasks ...*nomad.Task) *allocator.Allocation {
	allocation := r.Place(tasks...)
	r.Start(allocation)
	return allocation
}

// edit changes the group of an allocation that has been placed and not started.
func (r *rig) edit(allocation *allocator.Allocation, change func(*nomad.TaskGroup)) {
	var job nomad.Job
	require.NoError(r.t, json.Unmarshal(allocation.Job, &job))
	change(job.TaskGroups[0])
	encoded, err := json.Marshal(job)
	require.NoError(r.t, err)
	allocation.Job = encoded
}

func (r *rig) stdout(allocation *allocator.Allocation) string {
	var out strings.Builder
	require.NoError(r.t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", Follow: true}, &out))
	return out.String()
}

func (r *rig) awaitAvailable(cpu int64) {
	r.t.Helper()
	testbinary.Wait(r.t, "the available CPU to change", func() bool {
		nodes := r.Nodes()
		return len(nodes) == 1 && nodes[0].Available.CpuMhz == cpu
	})
}

// TestAllocator's parts take turns on one agent, since some change its node.
func TestAllocator(t *testing.T) {
	t.Parallel()
	agent := nomadagent.Start(t, `client { meta { rack = "r7" } }`)
	for _, part := range []struct {
		name string
		run  func(*testing.T, *rig)
	}{
		{"TaskSeesItsOwnJob", taskSeesItsOwnJob},
		{"JobIsLabelledWithItsOwner", jobIsLabelledWithItsOwner},
		{"TemplateErrorIsForTheOwner", templateErrorIsForTheOwner},
		{"Namespaces", namespaces},
		{"WithdrawalWhereDriversAreLimited", withdrawalWhereDriversAreLimited},
		{"GroupsEndAsInNomad", groupsEndAsInNomad},
		{"RefusalsGiveNomadsReason", refusalsGiveNomadsReason},
		{"SlowStartIsWithdrawn", slowStartIsWithdrawn},
		{"LogsSpanRotation", logsSpanRotation},
		{"LogOffsetsOutlastDeletedFiles", logOffsetsOutlastDeletedFiles},
		{"ServiceJobsTakeRoom", serviceJobsTakeRoom},
		{"FinishedJobsAreCleanedOut", finishedJobsAreCleanedOut},
		{"DrainLosesTheTaskAndDoesNotMoveIt", drainLosesTheTask},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(t, newRig(t, agent, "")) })
	}
}

func taskSeesItsOwnJob(t *testing.T, r *rig) {
	require.Subset(t, r.Nodes()[0].Attributes, map[string]string{
		"meta.rack": "r7", "attr.kernel.name": "linux", "attr.driver.raw_exec": "1", "node.unique.name": "loopback",
	})
	task := r.task(`echo $NOMAD_JOB_ID $NOMAD_JOB_PARENT_ID $NOMAD_ALLOC_INDEX $NOMAD_META_who $SHARD; cat local/payload local/template`)
	task.Env = map[string]string{"SHARD": "shard-${NOMAD_ALLOC_INDEX}-${meta.rack}"}
	task.Constraints = []*nomad.Constraint{nomad.NewConstraint("${meta.rack}", "=", "r7")}
	task.DispatchPayload = &nomad.DispatchPayloadConfig{File: "payload"}
	task.Templates = []*nomad.Template{{DestPath: new("local/template"), EmbeddedTmpl: new(`{{ env "NOMAD_ALLOC_NAME" | toUpper }}`)}}
	allocation := r.Place(task)
	allocation.JobId, allocation.ParentId, allocation.Index = "report/dispatch-1", "report", 41
	allocation.DispatchMeta, allocation.Payload = map[string]string{"who": "you"}, []byte("\x00\xff binary\n")
	r.Start(allocation)
	followed := r.stdout(allocation)
	r.Await(allocation.Id, succeeded)
	require.Equal(t, "report/dispatch-1 report 41 you shard-41-r7\n\x00\xff binary\nREPORT/DISPATCH-1.GROUP[41]", followed)

	task = r.task("cat local/rendered")
	task.DispatchPayload = &nomad.DispatchPayloadConfig{File: "payload"}
	task.Templates = []*nomad.Template{{SourcePath: new("local/payload"), DestPath: new("local/rendered")}}
	allocation = r.Place(task)
	allocation.Payload = []byte(`{{ env "NOMAD_TASK_NAME" }}`)
	r.Start(allocation)
	require.Equal(t, "main", r.stdout(allocation))
}

func jobIsLabelledWithItsOwner(t *testing.T, r *rig) {
	task := r.task("echo $NOMAD_META_usher_owner $NOMAD_META_USHER_OWNER")
	task.Meta = map[string]string{"usher_owner": "bob"}
	allocation := r.Place(task)
	allocation.Owner, allocation.DispatchMeta = &allocator.Owner{Name: "ann"}, map[string]string{"USHER_OWNER": "bob"}
	r.Start(allocation)
	require.Equal(t, "ann ann\n", r.stdout(allocation))
	job, _, err := r.agent.Client.Jobs().Info(r.Await(allocation.Id, succeeded).Details["nomad_job"], nil)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"usher_owner": "ann"}, job.Meta)
}

func templateErrorIsForTheOwner(t *testing.T, r *rig) {
	task := r.task("true")
	task.Templates = []*nomad.Template{{DestPath: new("local/x"), EmbeddedTmpl: new(`{{ parseInt "hunter2" }}`)}}
	status := r.Await(r.run(task).Id, failed)
	require.Equal(t, `task "main" could not start: Nomad could not prepare its config, templates or secrets`, status.Message)
	require.Contains(t, status.Tasks[0].Message, "hunter2")
}

func namespaces(t *testing.T, r *rig) {
	runIn := func(r *rig, namespace string) *allocator.Status {
		allocation := r.Place(r.task("true"))
		allocation.Namespace = namespace
		r.Start(allocation)
		return r.Outcome(allocation.Id)
	}
	status := runIn(r, "research")
	require.Equal(t, failed, status.State)
	require.Contains(t, status.Message, `nonexistent namespace "research"`)

	_, err := r.agent.Client.Namespaces().Register(&nomad.Namespace{Name: "research"}, nil)
	require.NoError(t, err)
	for _, status := range []*allocator.Status{runIn(r, "research"), runIn(newRig(t, r.agent, `namespace = "research"`), "other")} {
		require.Equal(t, succeeded, status.State, status.Message)
		require.Equal(t, "research", status.Details["nomad_namespace"])
	}
}

func withdrawalWhereDriversAreLimited(t *testing.T, r *rig) {
	limited := &nomad.Namespace{Name: "limited", Capabilities: &nomad.NamespaceCapabilities{EnabledTaskDrivers: []string{"raw_exec"}}}
	_, err := r.agent.Client.Namespaces().Register(limited, nil)
	require.NoError(t, err)
	// Nomad refuses the tombstone of the second, as it would the job.
	for driver, late := range map[string]time.Duration{"raw_exec": 0, "docker": time.Hour} {
		task := r.task("true")
		task.Driver = driver
		allocation := r.Place(task)
		allocation.Namespace, allocation.StartBy = limited.Name, timestamppb.New(time.Now().Add(-late))
		r.Start(allocation)
		job := r.Await(allocation.Id, withdrawn).Details["nomad_job"]
		require.Equal(t, late == 0, slices.Contains(jobsIn(t, r.agent, true), job), driver)
	}
}

func groupsEndAsInNomad(t *testing.T, r *rig) {
	helper := func(name string) *nomad.Task {
		task := r.task(`echo > "$1/` + name + `"; exec sleep 600`)
		task.Name = name
		return task
	}
	sidecar := helper("sidecar")
	sidecar.Lifecycle = &nomad.TaskLifecycle{Hook: "prestart", Sidecar: true}
	leader := r.task(until("follower"))
	leader.Leader = true
	withSidecar, withLeader := r.run(r.task("true"), sidecar), r.run(leader, helper("follower"))
	withFailure := r.run(r.task(until("sibling")+"exit 4"), helper("sibling"))
	r.Await(withSidecar.Id, succeeded)
	r.Await(withLeader.Id, succeeded)
	require.Equal(t, `task "main" exited with code 4`, r.Await(withFailure.Id, failed).Message)
}

func refusalsGiveNomadsReason(t *testing.T, r *rig) {
	for _, test := range []struct {
		edit  func(*nomad.Task)
		state allocator.State
		says  string
	}{
		{func(task *nomad.Task) { task.Resources = &nomad.Resources{CPU: new(20), MemoryMB: new(1)} }, failed, "minimum MemoryMB"},
		{func(task *nomad.Task) { task.Config["command"] = "/no/such/command" }, failed, "/no/such/command"},
		{func(task *nomad.Task) { task.Driver = "docker" }, withdrawn, "missing drivers"},
		{func(task *nomad.Task) {
			task.Constraints = []*nomad.Constraint{nomad.NewConstraint("${meta.rack}", "=", "r8")}
		}, withdrawn, "${meta.rack} = r8"},
	} {
		task := r.task("true")
		test.edit(task)
		require.Contains(t, r.Await(r.run(task).Id, test.state).Message, test.says)
	}
	roomy := r.Place(r.task("true"))
	r.edit(roomy, func(group *nomad.TaskGroup) { group.EphemeralDisk.SizeMB = new(1 << 30) })
	r.Start(roomy)
	require.Contains(t, r.Await(roomy.Id, withdrawn).Message, "run out of disk")
	awaitBlocked(t, r.agent, 0)
}

func slowStartIsWithdrawn(t *testing.T, r *rig) {
	task := r.task(`echo > "$1/started"`)
	task.Templates = []*nomad.Template{{DestPath: new("local/x"), EmbeddedTmpl: new(`{{ with nomadVar "nomad/jobs" }}{{ . }}{{ end }}`)}}
	allocation := r.Place(task)
	allocation.StartBy = timestamppb.New(time.Now().Add(3 * time.Second))
	r.Start(allocation)
	require.Contains(t, r.Await(allocation.Id, withdrawn).Message, "start_timeout")
	require.Empty(t, r.lines("started"))
}

func logsSpanRotation(t *testing.T, r *rig) {
	const lines = 250_000
	task := r.task(fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) printf "%%09d\n", i }'`, lines))
	task.LogConfig = &nomad.LogConfig{MaxFiles: new(5), MaxFileSizeMB: new(1)}
	allocation := r.run(task)
	var want, tail strings.Builder
	for i := range lines {
		fmt.Fprintf(&want, "%09d\n", i)
	}
	require.True(t, want.String() == r.stdout(allocation), "want every line once")
	require.NoError(t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", FromEnd: true, Offset: 1 << 20}, &tail))
	require.True(t, want.String()[want.Len()-1<<20:] == tail.String(), "want the last megabyte")
}

// placedLog notes where in the whole log its content starts.
type placedLog struct {
	strings.Builder
	start int64
}

func (p *placedLog) At(offset int64) error {
	p.start = offset - int64(p.Len())
	return nil
}

func logOffsetsOutlastDeletedFiles(t *testing.T, r *rig) {
	const lines, width = 450_000, 8
	task := r.task(fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) printf "%%07d\n", i }'`, lines))
	task.LogConfig = &nomad.LogConfig{MaxFiles: new(2), MaxFileSizeMB: new(1)}
	allocation := r.run(task)
	r.Await(allocation.Id, succeeded)
	read := func(offset int64) *placedLog {
		log := &placedLog{start: offset}
		require.NoError(t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", Offset: offset}, log))
		return log
	}
	testbinary.Wait(t, "the reader to be told of deleted files", func() bool { return read(0).start >= 1<<20 })

	// Resuming skips nothing. It repeats what the two deleted files lacked of being full.
	resumed := read((lines - 10) * width).String()
	require.True(t, strings.HasSuffix(resumed, fmt.Sprintf("%07d\n", lines-1)))
	require.GreaterOrEqual(t, len(resumed), 10*width)
	require.LessOrEqual(t, len(resumed), 10*width+2*64<<10)
}

func serviceJobsTakeRoom(t *testing.T, r *rig) {
	r.awaitAvailable(nomadagent.CPU)
	own := r.run(r.task("exec sleep 600"))
	r.Await(own.Id, running)
	service := r.job("web", "", 900, "exec sleep 600")
	service.Type = new(nomad.JobTypeService)
	register(t, r.agent.Client, service)
	r.awaitAvailable(100)
	r.Lead()
	r.awaitAvailable(100)

	// usher can be wrong about the room, and then Nomad must not become a queue.
	big := r.task(`echo > "$1/big"`)
	big.Resources = &nomad.Resources{CPU: new(500), MemoryMB: new(32)}
	require.Contains(t, r.Await(r.run(big).Id, withdrawn).Message, "run out of cpu")
	awaitBlocked(t, r.agent, 0)

	_, _, err := r.agent.Client.Jobs().Deregister("web", true, nil)
	require.NoError(t, err)
	r.awaitAvailable(nomadagent.CPU)
	r.Await(r.run(r.task("true")).Id, succeeded)
	require.Empty(t, r.lines("big"))
}

func finishedJobsAreCleanedOut(t *testing.T, r *rig) {
	earlier := r.Await(r.run(r.task("true")).Id, succeeded).Details["nomad_job"]
	endless := r.run(r.task("exec sleep 600"))
	going := r.Await(endless.Id, running).Details["nomad_job"]
	others := jobsIn(t, r.agent, true)
	r.Handover.ClaimRetention = durationpb.New(500 * time.Millisecond)
	r.Lead()
	later := r.Await(r.run(r.task("true")).Id, succeeded).Details["nomad_job"]
	testbinary.Wait(t, "the finished jobs to be purged", func() bool {
		left := strings.Join(jobsIn(t, r.agent, true), " ")
		return !strings.Contains(left, earlier) && !strings.Contains(left, later)
	})
	require.Len(t, jobsIn(t, r.agent, true), len(others)-1, "other queues' jobs stay")
	require.Contains(t, jobsIn(t, r.agent, false), going)

	_, _, err := r.agent.Client.Jobs().Deregister(going, true, nil)
	require.NoError(t, err)
	r.Await(endless.Id, lost)
}

func drainLosesTheTask(t *testing.T, r *rig) {
	allocation := r.run(r.task(`echo >> "$1/starts"; exec sleep 600`))
	r.await(t, "starts", 1)
	r.Await(allocation.Id, running)
	node := r.Nodes()[0].Id
	_, err := r.agent.Client.Nodes().UpdateDrain(node, &nomad.DrainSpec{Deadline: -1}, false, nil)
	require.NoError(t, err)
	r.Await(allocation.Id, lost)
	require.Empty(t, r.Nodes())

	_, err = r.agent.Client.Nodes().UpdateDrain(node, nil, true, nil)
	require.NoError(t, err)
	r.awaitAvailable(nomadagent.CPU)
	r.Await(r.run(r.task("true")).Id, succeeded)
	require.Len(t, r.lines("starts"), 1)
	awaitBlocked(t, r.agent, 0)
}

func TestSecondNode(t *testing.T) {
	t.Parallel()
	server := nomadagent.Start(t, `server {
  min_heartbeat_ttl = "2s"
  heartbeat_grace   = "8s"
}`)
	r := newRig(t, server, `allow = ["host_path"]`)
	own := r.Nodes()[0].Id
	client := server.Join(fmt.Sprintf(`
name = "second"
client {
  host_volume "data" { path = %q }
}`, t.TempDir()))
	var second string
	testbinary.Wait(t, "the second node", func() bool {
		for _, node := range r.Nodes() {
			if node.Id != own && node.Attributes["attr.driver.raw_exec"] != "" {
				second = node.Id
			}
		}
		return second != ""
	})

	// usher cannot see volumes, so it may choose a node that has none.
	withVolume := r.Place(r.task("true"))
	r.edit(withVolume, func(group *nomad.TaskGroup) {
		group.Volumes = map[string]*nomad.VolumeRequest{"data": {Name: "data", Type: "host", Source: "data"}}
	})
	withVolume.NodeId = own
	r.Start(withVolume)
	require.Equal(t, "second", r.Await(withVolume.Id, succeeded).Details["node"])

	allocation := r.Place(r.task(`echo >> "$1/starts"; exec sleep 600`))
	allocation.NodeId = second
	r.Start(allocation)
	require.Equal(t, "second", r.Await(allocation.Id, running).Details["node"])
	r.await(t, "starts", 1)

	client.Kill()
	require.Contains(t, r.Await(allocation.Id, lost).Message, "node second")
	testbinary.Wait(t, "the node to go", func() bool { return len(r.Nodes()) == 1 })
	r.Await(r.run(r.task("true")).Id, succeeded)
	require.Len(t, r.lines("starts"), 1, "Nomad must not run it again elsewhere")
}
