//go:build e2e

package nomadcli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// Facts that several commands print.
const (
	everything = `(?s)\A.+\z`
	finished   = `Evaluation "#" finished with status.*$`
	created    = `Allocation "#" created.*$`
	jobFields  = `^(ID|Name|Type|Priority|Datacenters|Namespace|Node Pool|Status|Periodic|Parameterized) = .*$`
	summary    = `^Task Group Queued.*\n.*$`
	children   = `^Pending Running Dead\n.*$`
	allocRow   = `^# # work \d+ \w+ \w+`
	planned    = `^\S* ?(Job|Task Group): .*$`
)

func TestTheCLICannotTellThemApart(t *testing.T) {
	p := startPair(t)
	for _, story := range []struct {
		name string
		tell func(*pair)
	}{
		{"a job from plan to purge", aJobFromPlanToPurge},
		{"a full node", aFullNode},
		{"a failure", aFailure},
		{"dispatch", dispatch},
		{"periodic", periodic},
		{"namespaces", namespaces},
		{"the Go client", goClient},
		{"collection", collection},
		{"operators", operators},
	} {
		t.Run(story.name, func(t *testing.T) { story.tell(&pair{t, p.agent, p.nomad, p.usher}) })
	}
}

func aJobFromPlanToPurge(p *pair) {
	p.same(0, "job status", everything)
	p.same(0, "job validate script.nomad.hcl", everything)
	p.same(1, "job validate invalid.nomad.hcl", `priority`)
	p.same(1, "job run invalid.nomad.hcl", `^Error submitting job`)
	p.same(1, "job plan script.nomad.hcl", planned, `All tasks successfully allocated`, `Job Modify Index: 0`)
	p.same(0, "job run -check-index 0 script.nomad.hcl", created, finished, `triggered by job.*$`)
	p.await("script", nomad.TaskGroupSummary{Complete: 1})
	p.learn("script")

	p.same(0, "job plan script.nomad.hcl", `^Job: .*$`)
	p.same(0, "job status", `^script batch 50 \w+`)
	p.same(0, "job status scr", jobFields, summary, allocRow)
	p.same(1, "job status missing", everything)
	p.same(0, "job inspect script", `"(ID|Type|Priority|Status|Count|Driver|CPU|MemoryMB|command|team|Version|Stop|NodePool|Region)": [^,\n]+`)
	p.same(0, "job allocs script", allocRow)
	p.same(0, "alloc status {alloc}", `^(Name|Job ID|Job Version|Client Status|Desired Status|Total Restarts) = .*$`, `^Task "sh" is.*$`, `Terminated Exit Code.*$`, `100 MHz 64 MiB`)
	p.same(0, "alloc logs {alloc}", everything)
	p.same(0, "alloc logs -job script", everything)
	p.same(0, "alloc logs -stderr {alloc}", everything)
	p.same(0, "alloc logs -tail -n 1 {alloc}", everything)
	p.same(0, "eval status {eval}", `^(Status|Type|TriggeredBy|Job ID|Namespace|Priority|Placement Failures) = .*$`, allocRow)
	p.same(0, "eval list -job script", `^# 50 job-register script default .*complete false`)
	p.same(0, `eval list -filter JobID=="other"`, everything)

	p.same(1, "job run -check-index 0 script.nomad.hcl", everything)
	p.same(1, "job run -check-index 1 -var script=true script.nomad.hcl", `conflicting job modify index`, `Job not updated`)
	p.same(1, "job plan -var script=true script.nomad.hcl", `^\+/- Job: .*$`, `=> "true"`)
	p.same(0, "job run -detach -check-index {index} -var script=true script.nomad.hcl", everything)
	p.same(0, "job stop -purge script", finished)
	p.same(1, "job status script", everything)
}

func aFullNode(p *pair) {
	p.same(0, "job run whole-node.nomad.hcl", created, finished)
	p.await("whole-node", nomad.TaskGroupSummary{Running: 1})
	p.learn("whole-node")
	p.same(0, "node status", `^# default`, `false eligible ready$`)
	p.same(0, "node status {node}", `^(Node Pool|Drain|Eligibility|Status|Driver Status) = .*$`, `^1000/1000 MHz 64 MiB/4.0 GiB`, allocRow)
	for _, s := range p.sides() {
		follower := testbinary.Start(p.t, p.command(s, "alloc logs -f {alloc}"))
		testbinary.Wait(p.t, s.name+" to stream the log", func() bool { return strings.Count(follower.Output(), "tick") >= 3 })
		follower.Kill()
	}

	p.same(1, "job plan script.nomad.hcl", planned, `Failed to place all allocations`)
	output := p.same(2, "job run script.nomad.hcl", finished, `Task Group "work" \(failed to place.*$`, `waiting for additional capacity`)
	assert.Contains(p.t, output, "waiting in usher's queue default: next; waits for 100 MHz")
	p.same(0, "job status script", jobFields, summary, `^Placement Failure$`, `^No allocations placed$`)
	p.same(0, "eval list -status blocked", `^# 50 queued-allocs script default .*blocked.*$`)
	p.same(1, "job plan -var count=3 whole-node.nomad.hcl", `Count: "1" => "3"`, `2 create`, `failed to place 2 allocations`)

	p.same(0, "job stop whole-node", finished)
	p.await("whole-node", nomad.TaskGroupSummary{Complete: 1})
	p.await("script", nomad.TaskGroupSummary{Complete: 1})
	p.same(0, "job status whole-node", jobFields, summary, allocRow)
	p.same(0, "job stop -detach -purge script", everything)
}

func aFailure(p *pair) {
	p.same(0, "job run -detach -var script=false script.nomad.hcl", everything)
	p.await("script", nomad.TaskGroupSummary{Failed: 1})
	p.learn("script")
	p.same(0, "job status script", summary, `^# # work \d+ run failed`)
	p.same(0, "alloc status {alloc}", `^Client Status = .*$`, `Terminated Exit Code.*$`)
}

func dispatch(p *pair) {
	p.same(0, "job run sweep.nomad.hcl", everything)
	p.same(1, "job dispatch sweep payload.txt", `rate`)
	p.same(1, "job dispatch script", everything)
	p.same(0, "job dispatch -meta rate=3 -priority 70 -idempotency-token once sweep payload.txt", `^Dispatched Job ID = .*$`, created, finished)
	p.same(0, "job dispatch -detach -meta rate=3 -idempotency-token once sweep payload.txt", `^Dispatched Job ID = .*$`)
	p.learnChild("sweep")
	p.await("{child}", nomad.TaskGroupSummary{Complete: 1})
	p.same(0, "job status sweep", jobFields, children, `^(Payload|Required Metadata) = .*$`, `^sweep/dispatch-#-# dead$`)
	p.same(0, "job status {child}", jobFields, summary, allocRow, `^Idempotency Token = .*$`)
	p.same(0, "alloc logs -job {child}", everything)
	p.same(0, "job stop sweep")
	p.same(1, "job dispatch -meta rate=3 sweep payload.txt", `stopped`)
}

func periodic(p *pair) {
	p.same(1, "job plan yearly.nomad.hcl", planned, `next periodic launch would be at \S+`)
	p.same(0, "job run yearly.nomad.hcl", `next launch time: \S+`)
	p.same(1, "job periodic force script", everything)
	p.same(0, "job periodic force yearly", `triggered by job.*$`, created, finished)
	p.learnChild("yearly")
	p.await("{child}", nomad.TaskGroupSummary{Complete: 1})
	p.same(0, "job status yearly", jobFields, children, `^yearly/periodic-# dead$`)
}

func namespaces(p *pair) {
	p.same(0, "namespace apply -description Research lab", everything)
	p.same(0, "namespace list", everything)
	p.same(0, "job run -namespace lab script.nomad.hcl", created, finished)
	p.same(0, "job status -namespace lab", `^\S+ batch \d+`)
	p.same(0, "job status -namespace *", `^\S+ \w+ batch\S* \d+`)
	p.same(0, "job stop -namespace lab -purge script", finished)
	p.same(0, "namespace delete lab", everything)
	p.same(1, "namespace delete default", `^Error deleting namespace`)
}

// goClient covers what the CLI has no command for.
func goClient(p *pair) {
	source, err := os.ReadFile("testdata/script.nomad.hcl")
	require.NoError(p.t, err)
	var facts [][]any
	for _, s := range p.sides() {
		jobs := s.client.Jobs()
		job, err := jobs.ParseHCLOpts(&nomad.JobsParseRequest{JobHCL: string(source), Variables: `script = "true"`, Canonicalize: true})
		require.NoError(p.t, err, s.name)
		group := job.TaskGroups[0]
		seen := []any{*job.Priority, job.Meta, *group.Count, group.RestartPolicy, group.Tasks[0].Config, *group.Tasks[0].Resources.MemoryMB}

		job.ID = new("streamed")
		events, err := s.client.EventStream().Stream(p.t.Context(), map[nomad.Topic][]string{nomad.TopicAll: {"streamed"}}, 0, nil)
		require.NoError(p.t, err, s.name)
		_, _, err = jobs.Register(job, nil)
		require.NoError(p.t, err, s.name)
		for awaited := map[string]bool{"Job JobRegistered": true, "Evaluation EvaluationUpdated": true, "Allocation PlanResult": true, "complete": true}; len(awaited) > 0; {
			select {
			case batch := <-events:
				require.NoError(p.t, batch.Err, s.name)
				for _, event := range batch.Events {
					delete(awaited, string(event.Topic)+" "+event.Type)
					if allocation, _ := event.Allocation(); allocation != nil {
						delete(awaited, allocation.ClientStatus)
					}
				}
			case <-time.After(testbinary.Patience):
				require.FailNow(p.t, "events are missing", "%s sent no %v", s.name, awaited)
			}
		}

		query := &nomad.QueryOptions{Filter: `"team" in Meta and Status == "dead"`, PerPage: 1}
		for more := true; more; more = query.NextToken != "" {
			page, meta, err := jobs.List(query)
			require.NoError(p.t, err, s.name)
			for _, stub := range page {
				seen = append(seen, stub.ID)
			}
			query.NextToken = meta.NextToken
		}
		facts = append(facts, seen)
	}
	assert.Equal(p.t, facts[0], facts[1])
	assert.Contains(p.t, facts[0], "streamed")
}

func collection(p *pair) {
	p.same(0, "system gc")
	// Nomad collects after it has answered.
	testbinary.Wait(p.t, "Nomad to collect", func() bool {
		require.NoError(p.t, p.nomad.client.System().GarbageCollect())
		jobs, _, err := p.nomad.client.Jobs().List(nil)
		return err == nil && len(jobs) == 1
	})
	p.same(0, "job status", `^\S+ batch\S* \d+ \w+`)
}

func operators(p *pair) {
	p.same(0, "server members", `127.0.0.1`, `alive true 3`, `global$`)
	p.same(0, "operator raft list-peers", `leader true 3$`)
	for _, s := range p.sides() {
		s.values["snapshot"] = filepath.Join(p.t.TempDir(), "state.snap")
	}
	p.same(0, "operator snapshot save {snapshot}", `^State file written to`)
	p.same(0, "job stop -purge yearly")
	p.same(0, "operator snapshot restore {snapshot}", everything)
	p.same(0, "job status yearly", jobFields)
}

func TestWhatUsherLacksIsExplained(t *testing.T) {
	p := startPair(t)
	p.same(0, "job run sweep.nomad.hcl")
	for line, want := range map[string]string{
		"job history sweep": "keeps only a job's latest version",
		"deployment list":   "runs batch jobs only",
		"var list":          "ask Nomad itself",
	} {
		output, err := p.command(p.usher, line).CombinedOutput()
		assert.Error(t, err, line)
		assert.Contains(t, strings.Join(strings.Fields(string(output)), " "), want, line)
	}
}
