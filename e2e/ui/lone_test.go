//go:build e2e

package ui

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// lone is one server with no tokens, and a browser.
type lone struct {
	*browser
	server *testbinary.Agent
	client *api.Client
	// dir is for what tasks and the test tell each other.
	dir string
}

func localQueue(name, settings string) string {
	return fmt.Sprintf("queue %q {\n  tenant_by = \"meta.team\"\n  allocator \"local\" {\n    cpu = 4000\n    memory = 4000\n  }\n  %s\n}\n", name, settings)
}

func startLone(t *testing.T, config string) lone {
	l := lone{server: testbinary.StartAgent(t, config), dir: testbinary.TempDir(t)}
	l.client = must(api.NewClient(api.Config{Address: l.server.Address()}))
	t.Cleanup(l.client.Close)
	l.browser = newBrowser(t)
	return l
}

func (l lone) visit(path string) { l.open(l.server.Address(), "/ui/"+path) }

func (l lone) visitJob(id string) { l.visit("jobs/" + url.PathEscape(id)) }

func (l lone) submit(job *nomad.Job) { submit(l.t, l.client, job) }

// finish runs a job to its end.
func (l lone) finish(job *nomad.Job) {
	l.submit(job)
	must(l.client.Wait(l.ctx, *job.ID))
}

func (l lone) stop(id string) {
	_, _, err := l.client.Nomad().Jobs().Deregister(id, false, nil)
	require.NoError(l.t, err)
	must(l.client.Wait(l.ctx, id))
}

func (l lone) status(id string) string {
	job, _, err := l.client.Nomad().Jobs().Info(id, nil)
	require.NoError(l.t, err)
	return *job.StatusDescription
}

// gate returns the start of a script that waits until the gate of that name is opened.
func (l lone) gate(name string) string {
	return fmt.Sprintf("until [ -e %s/%s ]; do sleep 0.1; done; ", l.dir, name)
}

func (l lone) openGate(name string) {
	require.NoError(l.t, os.WriteFile(filepath.Join(l.dir, name), nil, 0o644))
}

// once returns a job of count tasks that are not tried again.
func once(id string, count int, script string) *nomad.Job {
	j := job(id, "lab", 50, script)
	group := j.TaskGroups[0]
	group.Count, group.RestartPolicy, group.ReschedulePolicy = &count, &nomad.RestartPolicy{Attempts: new(0)}, &nomad.ReschedulePolicy{Attempts: new(0)}
	return j
}
