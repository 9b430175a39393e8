package compat

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// Every fixture has these two jobs, in the default namespace and a paused queue.
const (
	// endsInTheGap was running when the server stopped, and exited afterwards.
	endsInTheGap = "ends-in-the-gap"
	gapExitCode  = "7"
	leftWaiting  = "left-waiting"
)

// storyConfig keeps what has finished for a century, as the story does its tokens.
const storyConfig = `
acl { enabled = true }

server {
  job_gc_threshold = "36500d"
  history_max_age  = "36500d"
}

queue "default" {
  tenant_by     = "meta.team"
  overdue_after = "24h"

  allocator "local" {
    cpu    = 1000
    memory = 4096
  }

  weight "age" { weight = 10 }
  weight "usage" { weight = 10 }

  preemption { priority_gap = 50 }

  tenant "research" {
    shares      = 2
    max_running = 5
    quota { cores = 64 }
    guarantee { memory = 1024 }
    budget { gpu_hours = 100 }
  }
}
`

const storyJobs = `
-- render.hcl
job "render" {
  type = "batch"
  parameterized { meta_optional = ["scene"] }
  task "t" {
    driver = "raw_exec"
    config {
      command = "/bin/echo"
      args    = ["${NOMAD_META_scene}"]
    }
  }
}
-- retrying.hcl
job "retrying" {
  type = "batch"
  group "g" {
    restart { attempts = 0 }
    reschedule {
      attempts       = 1
      interval       = "48h"
      delay          = "24h"
      delay_function = "constant"
    }
    task "t" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", "exit 1"]
      }
    }
  }
}
-- spare.hcl
queue "spare" {
  allocator "local" {}
}
`

// story uses a server as people do.
type story struct {
	*testbinary.Agent
	client
}

func newStory(t *testing.T) story {
	a := testbinary.StartAgent(t, storyConfig+receiver(t, "heard", http.StatusOK)+receiver(t, "unheard", http.StatusServiceUnavailable))
	for _, file := range strings.Split(storyJobs, "\n-- ")[1:] {
		name, content, _ := strings.Cut(file, "\n")
		require.NoError(t, os.WriteFile(filepath.Join(a.Dir, name), []byte(content), 0o600))
	}
	secret := decode([]byte(a.MustRun("acl", "bootstrap", "-json"))).(map[string]any)["SecretID"].(string)
	a.Env = []string{"USHER_TOKEN=" + secret}
	return story{a, client{t, a.Address(), secret}}
}

// receiver returns the notify block of a webhook that always answers with one status.
func receiver(t *testing.T, name string, status int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(server.Close)
	return fmt.Sprintf("notify %q { url = %q }\n", name, server.URL)
}

func (s story) file(name string) string { return filepath.Join(s.Dir, name) }

// chapter gives every kind of command, and leaves every kind of row.
func (s story) chapter(namespace string) {
	s.MustRun("namespace", "apply", "-description", "Jobs of the "+namespace+" chapter", namespace)
	s.MustRun("namespace", "apply", "spare")
	s.MustRun("namespace", "delete", "spare")
	s.MustRun("queue", "apply", s.file("spare.hcl"))
	s.MustRun("queue", "pause", "spare")
	s.MustRun("queue", "delete", "spare")
	s.MustRun("acl", "token", "create", "-name", namespace, "-role", "submit", "-namespace", namespace,
		"-queue", "default", "-tenant", "research", "-max-priority", "60", "-ttl", "36500d")
	s.MustRun("acl", "token", "create", "-name", "spare", "-role", "read")
	s.MustRun("acl", "token", "revoke", "spare")

	job := func(verb string, args ...string) {
		s.MustRun(append(append(strings.Fields(verb), "-namespace", namespace), args...)...)
	}
	job("run", "-name", "collected", "-tenant", "web", "-wait", "--", "true")
	s.put("/v1/system/gc", "")
	s.MustRun("queue", "tenants", "-reset", "web")
	s.MustRun("queue", "grant", "-gpu-hours", "10", "research")

	job("run", "-name", "succeeded", "-tenant", "research", "-count", "2", "-gang", "-time-limit", "1h", "-wait", "--", "echo", "grüße")
	job("run", "-name", "failed", "--", "sh", "-c", "echo why >&2; exit 3")
	job("run", "-name", "skipped", "-after", "failed", "--", "true")
	job("run", "-name", "stopped", "-hold", "--", "true")
	job("job stop", "stopped")
	job("run", "-name", "too-big", "-cpu", "2000", "-constraint", "node.class=gpu", "--", "true")
	job("job hold", "too-big")
	job("job priority", "too-big", "70")
	job("job expedite", "too-big")
	s.MustRun("queue", "drain", "-at", "1h", "-for", "1h", "-deadline", "10m")
	s.MustRun("queue", "drain", "-cancel")
	job("run", "-name", "dependent", "-after-any", "too-big", "--", "true")
	job("run", "-name", "timetabled", "-cron", "0 0 1 1 * 2099", "-time-zone", "Europe/Paris", "--", "true")
	job("job periodic force", "-wait", "timetabled")
	job("job run", s.file("retrying.hcl"))
	job("job run", s.file("render.hcl"))
	job("job dispatch", "-wait", "-meta", "scene=1", "-idempotency-token", "once", "render")
	s.put("/v1/job/render/dispatch/batch?namespace="+namespace, `{"Jobs": [{"Batch": "monday", "Meta": {"scene": "2"}, "Payload": "aGk="}, {"Meta": {"unknown": "3"}}]}`)

	job("run", "-name", "array", "-array", "3,10-11%1", "-hold", "-notify", "heard", "--", "true")
	job("job stop", "-index", "10-11", "array")
	job("job retry", "array")
	job("job stop", "-index", "11", "array")
	job("job update", "-time-limit", "1h", "array")
	job("job release", "array")
	job("run", "-name", "cleans-up", "-after-failure", "array", "-notify", "unheard", "-wait", "--", "true")
	testbinary.Wait(s.t, "a notification to be acknowledged", func() bool {
		return slices.Equal(slices.Collect(readSnapshot(s.t, s.get("/v1/operator/snapshot").(string)).Receivers()), []string{"unheard"})
	})

	const allocations = 10
	testbinary.Wait(s.t, "the chapter's tasks to end", func() bool {
		return len(s.list(`/v1/allocations?filter=ClientStatus+matches+"complete|failed"&namespace=`+namespace)) == allocations
	})
}

func (s story) list(path string) (items []map[string]any) {
	for _, item := range s.get(path).([]any) {
		items = append(items, item.(map[string]any))
	}
	return items
}

// leaveWork leaves one job waiting, and one running until the file "gate" appears. It returns that one's allocation.
func (s story) leaveWork() string {
	s.MustRun("run", "-name", endsInTheGap, "--", "sh", "-c", fmt.Sprintf("until [ -e '%s' ]; do sleep 0.1; done; exit %s", s.file("gate"), gapExitCode))
	const running = `/v1/allocations?filter=ClientStatus=="running"`
	testbinary.Wait(s.t, "a task to run", func() bool { return len(s.list(running)) == 1 })
	s.MustRun("queue", "pause")
	s.MustRun("run", "-name", leftWaiting, "--", "true")
	return s.list(running)[0]["ID"].(string)
}
