//go:build e2e

package cluster

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// receiver is a webhook that keeps the events that are signed, once it is up.
type receiver struct {
	*httptest.Server
	mu      sync.Mutex
	up      bool
	refused int
	events  []string
}

func newReceiver(t *testing.T, secret string) *receiver {
	r := new(receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		signature := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(signature, "%s.%s", request.Header.Get("X-Usher-Timestamp"), body)
		assert.Equal(t, fmt.Sprintf("sha256=%x", signature.Sum(nil)), request.Header.Get("X-Usher-Signature"))
		var event struct{ Event, Text string }
		assert.NoError(t, json.Unmarshal(body, &event))
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.up {
			r.events = append(r.events, event.Event+": "+event.Text)
		} else {
			r.refused++
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) await(t *testing.T, what string, done func() bool) {
	testbinary.Wait(t, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return done()
	})
}

func TestANightlyPipelineIsRetriedThroughALeadersKill(t *testing.T) {
	t.Parallel()
	chat := newReceiver(t, "hush")
	c := onLoopback(t)
	c.blocks = fmt.Sprintf("notify \"chat\" {\n url = %q\n secret = \"hush\"\n}\n", chat.URL)
	c.launch("", 8)
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
	}
	script := func(stage, text string) { write(stage+".sh", `cd "$(dirname "$0")"; `+text) }
	ran := func() []string {
		text, _ := os.ReadFile(filepath.Join(c.dir, "ran"))
		return strings.Fields(string(text))
	}
	for _, stage := range []string{"extract", "load", "report"} {
		script(stage, "echo "+stage+" >> ran")
	}
	script("transform", `echo transform$USHER_INDEX >> ran; [ $USHER_INDEX != 2 ]`)
	example, err := os.ReadFile("../../examples/jobs/pipeline.nomad.hcl")
	require.NoError(t, err)
	write("pipeline.hcl", strings.NewReplacer("30 2 * * *", "30 2 1 1 * 2099", "usher_time_limit", "usher_notify = \"chat\"\nusher_time_limit").Replace(string(example)))
	c.usher("job", "run", "-var", "dir="+c.dir, "pipeline.hcl")
	c.usher("job", "periodic", "force", "pipeline")

	chat.await(t, "a try at telling of the failure", func() bool { return chat.refused > 0 })
	require.Regexp(t, `(?s)transform +failed +3 of 4 succeeded, 1 failed.*load +skipped.*report +skipped`, c.usher("job", "status", "pipeline/"))

	script("transform", `echo transform$USHER_INDEX >> ran; until [ -e gate ]; do sleep 0.05; done`)
	require.Contains(t, c.usher("job", "retry", "pipeline"), "Queued 1 task of pipeline/periodic-")
	testbinary.Wait(t, "the retry to run", func() bool { return len(ran()) == 6 })
	c.leader().Kill()
	write("gate", "")
	chat.mu.Lock()
	chat.up = true
	chat.mu.Unlock()
	c.usher("job", "wait", "pipeline/")

	story := ran()
	slices.Sort(story[1:5])
	require.Equal(t, strings.Fields("extract transform0 transform1 transform2 transform3 transform2 load report"), story)
	chat.await(t, "both notifications", func() bool { return len(slices.Compact(slices.Clone(chat.events))) == 2 })
	require.Regexp(t, `^job.failed: Job pipeline/periodic-\d+ failed: task "run" exited with code 1$`, chat.events[0])
	require.Regexp(t, `^job.ended: Job pipeline/periodic-\d+ succeeded$`, chat.events[len(chat.events)-1])
}

// snakemake returns the one that "make e2e" installs, or else the machine's.
func snakemake(t *testing.T) string {
	installed, _ := filepath.Abs("../../bin/venv/bin/snakemake")
	for _, name := range []string{installed, "snakemake"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const need = "this needs Snakemake, which make e2e installs"
	require.NotEqual(t, "true", os.Getenv("CI"), need)
	t.Skip(need)
	return ""
}

func TestSnakemakeRunsADiamondThroughALeadersKill(t *testing.T) {
	t.Parallel()
	program := snakemake(t)
	c := onLoopback(t).launch("", 200)
	dir := filepath.Join(c.dir, "my workflow")
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../examples/snakemake")))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = dir, append(testbinary.Environ(), "USHER_ADDR="+urls(c.servers), "HOME="+c.dir)
		return cmd
	}
	workflow := testbinary.Start(t, command(program, "--profile", "profile", "--seconds-between-status-checks", "1"))
	history := func() []api.Record {
		page, err := c.client().History(t.Context(), api.ListOptions{})
		require.NoError(t, err)
		return page.Entries
	}
	testbinary.Wait(t, "the middle of the diamond to be submitted", func() bool {
		require.True(t, workflow.Running(), workflow.Output())
		return strings.Count(workflow.Output(), "with external jobid") >= 3
	})
	first, leader := history()[0].ID, c.leader()
	leader.Kill()
	check := func() string {
		word, err := command(testbinary.Path(), "job", "check", first).Output()
		require.NoError(t, err)
		return string(word)
	}
	require.Regexp(t, "^(running|success)\n$", check(), "during the election")
	require.Eventually(t, func() bool { return !workflow.Running() }, 3*testbinary.Patience, 50*time.Millisecond)
	require.Zero(t, workflow.Wait(), workflow.Output())
	report, err := os.ReadFile(filepath.Join(dir, "report.txt"))
	require.NoError(t, err)
	require.Equal(t, "5050\t338350\n", string(report))
	require.Len(t, history(), 4, "each rule ran once")

	require.NoError(t, c.client().Nomad().System().GarbageCollect())
	require.Contains(t, c.usher("job", "explain", first), "has been collected")
	require.Equal(t, "success\n", check())

	var ids []string
	for range 20 {
		ids = append(ids, strings.TrimSpace(c.usher("run", "-detach", "-hold", "--", "true")))
	}
	began := time.Now()
	output, err := command(filepath.Join(dir, "profile", "cancel.sh"), ids...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Logf("cancelling 20 jobs took %v", time.Since(began))
	require.Len(t, history(), 24)

	for _, s := range c.except(leader) {
		s.Kill()
	}
	require.Equal(t, "running\n", check(), "with no server to say")
}
