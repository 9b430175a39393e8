//go:build e2e

// Package nomad tests the Nomad allocator on a real agent: alone, and behind a
// real usher server.
package nomad

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) {
	serveDevicesIfAsked()
	testbinary.Main(m)
}

// notes is a folder in which tasks leave their traces. It is their $1.
type notes string

func newNotes(t testing.TB) notes { return notes(t.TempDir()) }

func (n notes) task(script string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "raw_exec", Config: map[string]any{
		"command": "/bin/sh", "args": []string{"-c", script, "sh", string(n)},
	}}
}

// job makes a job of a tenant, whose task notes its start in $1/starts.
func (n notes) job(id, tenant string, cpu int, script string) *nomad.Job {
	task := n.task(`echo $NOMAD_JOB_ID >> "$1/starts"; ` + script)
	task.Resources = &nomad.Resources{CPU: &cpu, MemoryMB: new(32)}
	return &nomad.Job{
		ID: &id, Type: new(nomad.JobTypeBatch), Meta: map[string]string{"team": tenant},
		TaskGroups: []*nomad.TaskGroup{{Name: new("group"), Tasks: []*nomad.Task{task}}},
	}
}

// until is a script that waits for a note.
func until(name string) string { return `until [ -e "$1/` + name + `" ]; do sleep 0.05; done; ` }

func (n notes) write(t testing.TB, name string) {
	require.NoError(t, os.WriteFile(filepath.Join(string(n), name), nil, 0o600))
}

func (n notes) lines(name string) []string {
	content, _ := os.ReadFile(filepath.Join(string(n), name))
	var lines []string
	for line := range bytes.Lines(content) {
		lines = append(lines, string(bytes.TrimSpace(line)))
	}
	return lines
}

func (n notes) await(t testing.TB, name string, count int) []string {
	t.Helper()
	// Each new line restarts the wait, so a long run needs no longer patience.
	for seen := 0; seen < count; seen = len(n.lines(name)) {
		testbinary.Wait(t, fmt.Sprintf("line %d of %s", seen+1, name), func() bool { return len(n.lines(name)) > seen })
	}
	return n.lines(name)
}

func register(t testing.TB, client *nomad.Client, job *nomad.Job) {
	t.Helper()
	_, _, err := client.Jobs().Register(job, nil)
	require.NoError(t, err)
}

// awaitBlocked waits for a number of blocked evaluations. Nomad makes and cancels them after it has answered.
func awaitBlocked(t testing.TB, agent *nomadagent.Agent, count int) {
	t.Helper()
	testbinary.Wait(t, fmt.Sprint(count, " blocked evaluations"), func() bool {
		blocked, _, err := agent.Client.Evaluations().List(&nomad.QueryOptions{Filter: `Status == "blocked"`})
		require.NoError(t, err)
		return len(blocked) == count
	})
}

// jobsIn lists the jobs that Nomad holds, but for the dead ones unless asked.
func jobsIn(t testing.TB, agent *nomadagent.Agent, dead bool) (ids []string) {
	t.Helper()
	jobs, _, err := agent.Client.Jobs().List(&nomad.QueryOptions{Namespace: "*"})
	require.NoError(t, err)
	for _, job := range jobs {
		if dead || job.Status != "dead" {
			ids = append(ids, job.ID)
		}
	}
	return ids
}
