package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

func TestMain(m *testing.M) {
	pluginhost.ServeBuiltin()
	if filepath.Base(os.Args[0]) == fleetPlugin {
		allocator.Serve(new(fleet))
	}
	os.Exit(m.Run())
}

// queueHCL is a queue with room for one job, and the given settings.
func queueHCL(name, settings string) string {
	return fmt.Sprintf(`queue %q {
  tenant_by = "meta.team"
  allocator "local" {
    cpu    = 100
    memory = 100
  }
  %s
}
`, name, settings)
}

// rig is a whole server, and both clients.
type rig struct {
	*agenttest.Agent
	t     testing.TB
	usher *api.Client
	nomad *nomad.Client
	jobs  *nomad.Jobs
}

func start(t *testing.T, queueSettings string) *rig {
	t.Parallel()
	return startWith(t, queueHCL("default", queueSettings))
}

func startWith(t testing.TB, hcl string) *rig {
	r := &rig{Agent: agenttest.Start(t, hcl), t: t}
	var err error
	r.usher, err = api.NewClient(api.Config{Address: r.URL})
	require.NoError(t, err)
	// Nomad's client as its users have it, without ours beneath it.
	r.nomad, err = nomad.NewClient(&nomad.Config{Address: r.URL})
	require.NoError(t, err)
	r.jobs = r.nomad.Jobs()
	t.Cleanup(r.usher.Close)
	t.Cleanup(r.nomad.Close)
	return r
}

// job fills the queue's one slot with a shell script, and is not retried. meta is keys and values in turn.
func job(id, script string, meta ...string) *nomad.Job {
	j := &nomad.Job{ID: new(id), Type: new("batch"), Meta: map[string]string{}, TaskGroups: []*nomad.TaskGroup{{
		Name:             new("group"),
		RestartPolicy:    &nomad.RestartPolicy{Attempts: new(0)},
		ReschedulePolicy: &nomad.ReschedulePolicy{Attempts: new(0)},
		Tasks: []*nomad.Task{{
			Name: "task", Driver: "raw_exec", Config: map[string]any{"command": "/bin/sh", "args": []string{"-c", script}},
			Resources: &nomad.Resources{CPU: new(100), MemoryMB: new(50)},
		}},
	}}}
	for i := 0; i < len(meta); i += 2 {
		j.Meta[meta[i]] = meta[i+1]
	}
	return j
}

const forever = "exec sleep 600"

func parameterized(id, script string) *nomad.Job {
	j := job(id, script)
	j.ParameterizedJob = &nomad.ParameterizedJobConfig{MetaOptional: []string{"team"}}
	return j
}

func (r *rig) submit(j *nomad.Job) *nomad.JobRegisterResponse {
	r.t.Helper()
	answer, _, err := r.jobs.Register(j, nil)
	require.NoError(r.t, err)
	return answer
}

// occupy starts a job that holds the slot until it is stopped.
func (r *rig) occupy(meta ...string) {
	r.t.Helper()
	r.submit(job("occupant", forever, meta...))
	r.awaitRunning("occupant")
}

func (r *rig) awaitRunning(id string) {
	r.t.Helper()
	r.Await(id+" to run", func(view *state.View) bool { return view.Job("default", id).Progress[0].Running > 0 })
}

func (r *rig) stop(id string) {
	r.t.Helper()
	_, _, err := r.jobs.Deregister(id, false, nil)
	require.NoError(r.t, err)
}

func (r *rig) wait(id string) *api.JobResult {
	r.t.Helper()
	return must(r.usher.Wait(r.t.Context(), id))
}

// order returns the IDs of the waiting jobs.
func (r *rig) order() (ids []string) {
	r.t.Helper()
	for _, entry := range must(r.usher.QueueJobs(r.t.Context(), api.ListOptions{})).Entries {
		ids = append(ids, entry.ID)
	}
	return ids
}

func (r *rig) allocationOf(id string) *nomad.Allocation {
	r.t.Helper()
	stubs := read(r.jobs.Allocations(id, false, nil))
	require.NotEmpty(r.t, stubs)
	return read(r.nomad.Allocations().Info(stubs[0].ID, nil))
}

type answer struct {
	status int
	header http.Header
	body   string
}

// call makes a request as curl would. headers is names and values in turn.
func (r *rig) call(method, path, body string, headers ...string) answer {
	r.t.Helper()
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.URL+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	if request.Header.Get("Transfer-Encoding") != "" {
		request.ContentLength = -1
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// read is must for the methods of Nomad's client.
func read[T, Meta any](value T, _ Meta, err error) T { return must(value, err) }

func assertRefused(t *testing.T, err error, status int, message string) {
	t.Helper()
	refusal, ok := errors.AsType[*api.Error](api.Cause(err))
	require.True(t, ok, "want a refusal, got %v", err)
	assert.Equal(t, status, refusal.StatusCode, refusal.Message)
	assert.Contains(t, refusal.Message, message)
}
