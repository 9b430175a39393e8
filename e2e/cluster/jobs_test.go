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
	return job.AddTaskGroup(c.group("group", `note "$NOMAD_META_token"; `+script))
}

// group runs a script in which $0 is the cluster's folder, and note adds a line to the file of starts.
func (c *cluster) group(name, script string) *nomad.TaskGroup {
	task := nomad.NewTask("task", "raw_exec").Require(&nomad.Resources{CPU: new(100), MemoryMB: new(16)})
	task.SetConfig("command", "/bin/sh").SetConfig("args", []string{"-c", `note() { echo "$1" >> "$0/starts"; }; ` + script, c.dir})
	group := nomad.NewTaskGroup(name, 1).AddTask(task)
	group.RestartPolicy = &nomad.RestartPolicy{Attempts: new(0), Mode: new("fail")}
	group.ReschedulePolicy = &nomad.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	return group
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

// notes returns the lines of the file of starts.
func (c *cluster) notes() []string {
	text, err := os.ReadFile(filepath.Join(c.dir, "starts"))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(c.t, err)
	}
	return strings.Fields(string(text))
}

// starts counts, by token, the tasks that have started.
func (c *cluster) starts() map[string]int {
	counts := map[string]int{}
	for _, token := range c.notes() {
		counts[token]++
	}
	return counts
}

// awaitAnyStart waits for the next line in the file of starts.
func (c *cluster) awaitAnyStart(when string) {
	c.t.Helper()
	size := func() int64 {
		file, err := os.Stat(filepath.Join(c.dir, "starts"))
		require.NoError(c.t, err)
		return file.Size()
	}
	before := size()
	c.await("tasks to start "+when, func() bool { return size() > before })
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

// awaitRecords is awaitJobs, but returns the history, which also has the jobs that were collected.
func (c *cluster) awaitRecords(prefix string) []api.Record {
	c.t.Helper()
	for _, job := range c.awaitJobs(prefix) {
		for _, summary := range job.JobSummary.Summary {
			assert.Zero(c.t, summary.Lost, "tasks of job %s that were lost", job.ID)
		}
	}
	history, err := c.client().History(c.t.Context(), api.ListOptions{})
	require.NoError(c.t, err)
	return slices.DeleteFunc(history.Entries, func(record api.Record) bool { return !strings.HasPrefix(record.ID, prefix) })
}

// audit returns the broken promises. acknowledged maps tokens to the IDs of their jobs.
func audit(acknowledged map[string]string, records []api.Record, starts map[string]int) (broken []string) {
	known := map[string]bool{}
	for _, record := range records {
		if known[record.ID] {
			broken = append(broken, "job "+record.ID+" ended twice")
		}
		if known[record.ID] = true; record.Outcome != api.Succeeded {
			broken = append(broken, fmt.Sprintf("job %s ended as %s", record.ID, record.Outcome))
		}
	}
	for token, id := range acknowledged {
		if !known[id] {
			broken = append(broken, "acknowledged job "+id+" is missing")
		} else if starts[token] == 0 && !strings.HasPrefix(id, borrowerPrefix) { // Those note their tries instead.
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
	well := func(id string) api.Record { return api.Record{ID: id, Outcome: api.Succeeded} }
	broken := audit(map[string]string{"fine": "fine", "gone": "gone", "idle": "idle", "twice": "twice"},
		[]api.Record{well("fine"), well("idle"), well("twice"), well("twice"), {ID: "bad", Outcome: api.Failed}},
		map[string]int{"fine": 1, "twice": 2})
	assert.ElementsMatch(t, broken, []string{
		"acknowledged job gone is missing", "idle never started", "twice started 2 times", "job twice ended twice", "job bad ended as failed",
	})
}
