//go:build e2e

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
)

// Under preemptingTerms the load's own jobs are guaranteed the whole queue, and borrowers fill what they leave.
const preemptingTerms = `
  preemption {
    min_runtime  = "100ms"
    grace        = "100ms"
    priority_gap = 20
  }
  tenant "owners" {
    guarantee { memory = 1000 }
    tenant "shared" {}
    tenant "pipelines" {}
  }
  tenant "borrowers" { max_queued = 2 }
`

const (
	pipelinePrefix = loadPrefix + "-pipeline"
	borrowerPrefix = loadPrefix + "-borrower"
)

// pipelineNotes is what a pipeline notes after its token, step by step. Those of one step come in any order.
var pipelineNotes = [][]string{{"/fetch0", "/fetch1", "/fetched0", "/fetched1"}, {"/failed"}, {"/loaded"}, {""}}

// addPipelines submits jobs of three stages, the second of which fails on its first try.
func (l *load) addPipelines(interval time.Duration) {
	c, client := l.cluster, l.cluster.client()
	l.every(interval, func() {
		id := fmt.Sprint(pipelinePrefix, l.tokens.Add(1))
		fetch := c.group("fetch", `note $NOMAD_JOB_ID/fetch$NOMAD_ALLOC_INDEX; sleep 0.1; note $NOMAD_JOB_ID/fetched$NOMAD_ALLOC_INDEX`)
		load := c.group("load", `if mkdir "$0/$NOMAD_JOB_ID"; then note $NOMAD_JOB_ID/failed; exit 1; fi; sleep 0.1; note $NOMAD_JOB_ID/loaded`)
		report := c.group("report", `note $NOMAD_JOB_ID`)
		fetch.Count = new(2)
		load.RestartPolicy.Attempts, load.RestartPolicy.Delay = new(1), new(50*time.Millisecond)
		job := nomad.NewBatchJob(id, id, "", 50).SetMeta("team", "pipelines").
			AddTaskGroup(fetch).AddTaskGroup(load.SetMeta(jobspec.MetaAfter, "fetch")).AddTaskGroup(report.SetMeta(jobspec.MetaAfter, "load"))
		_, _, err := client.Nomad().Jobs().Register(job, nil)
		l.answered(id, id, err)
	})
}

// borrowerScript notes each try under its count of preemptions, and holds its room until it has been preempted twice.
// The lock shows a try that starts while the last still runs.
const borrowerScript = `exec 9> "$0/$NOMAD_JOB_ID"; flock -n 9 || note $NOMAD_JOB_ID/overlap
note $NOMAD_JOB_ID/try$USHER_PREEMPTIONS
case $USHER_PREEMPTIONS in ""|1) ` + untilOpen + ` 9>&-;; esac`

// addBorrowers submits as many as max_queued lets in, at two priorities, so that they also preempt each other.
func (l *load) addBorrowers(interval time.Duration) {
	c, client := l.cluster, l.cluster.client()
	l.every(interval, func() {
		number := l.tokens.Add(1)
		id := fmt.Sprint(borrowerPrefix, number)
		job := nomad.NewBatchJob(id, id, "", 10+20*int(number%2)).SetMeta("team", "borrowers").AddTaskGroup(c.group("group", borrowerScript))
		if _, _, err := client.Nomad().Jobs().Register(job, nil); err == nil || !strings.Contains(err.Error(), "max_queued") {
			l.answered(id, id, err)
		}
	})
}

// awaitPreemption keeps a short run from ending before there has been any.
func (l *load) awaitPreemption() {
	l.cluster.await("a preempted task to run again", func() bool {
		return slices.ContainsFunc(l.cluster.notes(), func(note string) bool { return strings.HasSuffix(note, "/try1") })
	})
}

func (c *cluster) verifyPipelinesAndBorrowers(records []api.Record) {
	c.t.Helper()
	assert.Empty(c.t, auditNotes(records, c.notes()))
	var pipelines, preemptions int
	for _, record := range records {
		if preemptions += preemptionsOf(record); strings.HasPrefix(record.ID, pipelinePrefix) {
			pipelines++
		}
	}
	assert.Positive(c.t, pipelines)
	assert.Positive(c.t, preemptions)
	c.t.Logf("%d pipelines ran, and %d tasks were preempted", pipelines, preemptions)
}

func preemptionsOf(record api.Record) int {
	if record.Preempted == nil {
		return 0
	}
	return record.Preempted.Count
}

// auditNotes returns the broken promises about stages and preemption. A note that is repeated is for audit to find.
func auditNotes(records []api.Record, notes []string) (broken []string) {
	byJob := map[string][]string{}
	for _, note := range notes {
		id, _, _ := strings.Cut(note, "/")
		byJob[id] = append(byJob[id], note[len(id):])
	}
	for _, record := range records {
		switch own := byJob[record.ID]; {
		case strings.HasPrefix(record.ID, borrowerPrefix):
			if slices.Contains(own, "/overlap") || len(own) == 0 || len(own) > 1+preemptionsOf(record) {
				broken = append(broken, fmt.Sprintf("%s was preempted %d times, and noted %q", record.ID, preemptionsOf(record), own))
			}
		case record.Preempted != nil:
			broken = append(broken, record.ID+" was preempted within its guarantee")
		case strings.HasPrefix(record.ID, pipelinePrefix) && !inSteps(own, pipelineNotes):
			broken = append(broken, fmt.Sprintf("%s ran as %q", record.ID, own))
		}
	}
	return broken
}

func inSteps(notes []string, steps [][]string) bool {
	for _, step := range steps {
		if len(notes) < len(step) || !slices.Equal(slices.Sorted(slices.Values(notes[:len(step)])), step) {
			return false
		}
		notes = notes[len(step):]
	}
	return len(notes) == 0
}

func TestTheAuditOfNotesFindsEachBrokenPromise(t *testing.T) {
	passes := func(id string, preemptions int, notes string) bool {
		record := api.Record{ID: id}
		if preemptions > 0 {
			record.Preempted = &api.Preempted{Count: preemptions}
		}
		return auditNotes([]api.Record{record}, strings.Fields(strings.ReplaceAll(notes, "@", id))) == nil
	}
	assert.True(t, passes(pipelinePrefix, 0, "@/fetch1 @/fetched1 @/fetch0 @/fetched0 @/failed @/loaded @"))
	assert.False(t, passes(pipelinePrefix, 0, "@/fetch1 @/fetched1 @/fetch0 @/failed @/fetched0 @/loaded @"), "a stage before its turn")
	assert.False(t, passes(pipelinePrefix, 0, "@/fetch1 @/fetched1 @/fetch0 @/fetched0 @/failed @"), "a retry left out")
	assert.True(t, passes(borrowerPrefix, 1, "@/try @/try1"))
	assert.False(t, passes(borrowerPrefix, 1, "@/try @/try1 @/try2"), "a try that no preemption explains")
	assert.False(t, passes(borrowerPrefix, 2, "@/try @/overlap @/try1"), "two tries at once")
	assert.False(t, passes(borrowerPrefix, 0, ""), "no try at all")
	assert.False(t, passes(loadPrefix, 1, "@"), "a victim within its guarantee")
}
