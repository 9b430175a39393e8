//go:build e2e

package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// job returns one whose task notes its token in the cluster's file of starts,
// and then runs the script. It is never retried, so a second line is a fault.
func (c *cluster) job(id, script string) *nomad.Job {
	job := nomad.NewBatchJob(id, id, "", 50)
	job.Meta = map[string]string{"token": id}
	task := nomad.NewTask("task", "raw_exec").Require(&nomad.Resources{CPU: new(100), MemoryMB: new(16)})
	task.SetConfig("command", "/bin/sh").SetConfig("args", []string{"-c", `echo "$NOMAD_META_token" >> "$0/starts"; ` + script, c.dir})
	group := nomad.NewTaskGroup("group", 1).AddTask(task)
	group.RestartPolicy = &nomad.RestartPolicy{Attempts: new(0), Mode: new("fail")}
	group.ReschedulePolicy = &nomad.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	return job.AddTaskGroup(group)
}

// untilOpen is the script of a task that runs until openGate.
const untilOpen = `until [ -e "$0/gate" ]; do sleep 0.1; done`

func (c *cluster) openGate() {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, "gate"), nil, 0o644))
}

func (c *cluster) submit(client *api.Client, job *nomad.Job) {
	c.t.Helper()
	_, _, err := client.Nomad().Jobs().Register(job, nil)
	require.NoError(c.t, err)
}

// starts counts, by token, the tasks that have started.
func (c *cluster) starts() map[string]int {
	text, err := os.ReadFile(filepath.Join(c.dir, "starts"))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(c.t, err)
	}
	counts := map[string]int{}
	for token := range strings.FieldsSeq(string(text)) {
		counts[token]++
	}
	return counts
}

func (c *cluster) awaitStart(token string) {
	c.t.Helper()
	testbinary.Wait(c.t, token+" to start", func() bool { return c.starts()[token] > 0 })
}

// awaitJobs waits until every job with the prefix has ended, and returns them.
func (c *cluster) awaitJobs(prefix string) (jobs []*nomad.JobListStub) {
	c.t.Helper()
	client := c.client()
	testbinary.Wait(c.t, "every job to finish", func() bool {
		var err error
		jobs, _, err = client.Nomad().Jobs().PrefixList(prefix)
		jobs = slices.DeleteFunc(jobs, func(job *nomad.JobListStub) bool { return job.ParameterizedJob })
		return err == nil && !slices.ContainsFunc(jobs, func(job *nomad.JobListStub) bool { return job.Status != "dead" })
	})
	return jobs
}

// audit returns the broken promises. acknowledged maps tokens to the IDs of their jobs.
func audit(acknowledged map[string]string, jobs []*nomad.JobListStub, starts map[string]int) (broken []string) {
	known := map[string]bool{}
	for _, job := range jobs {
		known[job.ID] = true
		if summary := job.JobSummary.Summary["group"]; summary != (nomad.TaskGroupSummary{Complete: 1}) {
			broken = append(broken, fmt.Sprintf("job %s ended as %+v", job.ID, summary))
		}
	}
	for token, id := range acknowledged {
		if !known[id] {
			broken = append(broken, "acknowledged job "+id+" is missing")
		} else if starts[token] == 0 {
			broken = append(broken, token+" never started")
		}
	}
	for token, count := range starts {
		if count > 1 {
			broken = append(broken, fmt.Sprintf("%s started %d times", token, count))
		}
	}
	return broken
}

func TestTheAuditFindsEachBrokenPromise(t *testing.T) {
	ended := func(id string, summary nomad.TaskGroupSummary) *nomad.JobListStub {
		return &nomad.JobListStub{ID: id, JobSummary: &nomad.JobSummary{Summary: map[string]nomad.TaskGroupSummary{"group": summary}}}
	}
	well := nomad.TaskGroupSummary{Complete: 1}
	broken := audit(map[string]string{"fine": "fine", "gone": "gone", "idle": "idle", "twice": "twice"},
		[]*nomad.JobListStub{ended("fine", well), ended("idle", well), ended("twice", well), ended("lost", nomad.TaskGroupSummary{Lost: 1})},
		map[string]int{"fine": 1, "twice": 2})
	assert.Len(t, broken, 4)
	assert.Subset(t, broken, []string{"acknowledged job gone is missing", "idle never started", "twice started 2 times"})
}
