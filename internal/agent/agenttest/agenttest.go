// Package agenttest runs a whole server inside a test's process, on free
// loopback ports and with real plugins. The plugins are the test binary itself,
// so its TestMain must call pluginhost.ServeBuiltin first.
package agenttest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// Patience bounds every wait. It allows for a machine that is very busy.
const Patience = 2 * time.Minute

// Agent is a server that is stopped, with its tasks, when the test ends.
type Agent struct {
	// These four are replaced by Restart.
	*agent.Agent
	URL    string
	Server *leader.Server
	Store  *state.Store

	// Dir holds ConfigFile and the data_dir, and is the test's to use.
	Dir        string
	ConfigFile string
	Clock      *Clock

	t   testing.TB
	log logBuffer
}

// Start starts a lone server with the given config, which may be empty, and
// returns once it leads and has its queues.
func Start(t testing.TB, hcl string) *Agent {
	t.Helper()
	// Not t.TempDir, whose path is too long for a socket's.
	dir, err := os.MkdirTemp("", "usher")
	require.NoError(t, err)
	a := &Agent{Dir: dir, ConfigFile: filepath.Join(dir, "usher.hcl"), Clock: &Clock{system: leader.SystemClock()}, t: t}
	t.Cleanup(a.cleanUp)
	a.Configure(hcl)
	a.start()
	return a
}

// Configure rewrites the config file, for Reload or Restart to read.
func (a *Agent) Configure(hcl string) {
	a.t.Helper()
	require.NoError(a.t, os.WriteFile(a.ConfigFile, []byte(hcl), 0o600))
}

// Reload does what SIGHUP does.
func (a *Agent) Reload() error {
	a.t.Helper()
	return a.Agent.Reload(a.load())
}

// Restart shuts the server down, leaving its tasks to run, and starts it again on the same data.
func (a *Agent) Restart() {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	require.NoError(a.t, a.Shutdown(ctx))
	a.Agent = nil
	a.start()
}

// Log returns what the server has logged so far.
func (a *Agent) Log() string { return a.log.String() }

// Await returns the first state for which done holds, and fails the test if none comes.
func (a *Agent) Await(what string, done func(*state.View) bool) *state.View {
	a.t.Helper()
	for deadline := time.After(Patience); ; {
		view := a.Store.View()
		if done(view) {
			return view
		}
		select {
		case <-view.Outdated():
		case <-deadline:
			require.FailNow(a.t, "gave up waiting", "for: %s", what)
		}
	}
}

func (a *Agent) load() *config.Config {
	a.t.Helper()
	settings := config.Default()
	settings.Name, settings.DataDir, settings.Ports = "test", filepath.Join(a.Dir, "data"), config.Ports{}
	require.NoError(a.t, settings.Load(a.ConfigFile))
	return settings
}

func (a *Agent) start() {
	a.t.Helper()
	started, err := agent.Start(a.load(), agent.Options{LogOutput: &a.log, Clock: a.Clock})
	require.NoError(a.t, err)
	a.Agent, a.URL, a.Server, a.Store = started, started.URL(), started.Server(), started.Server().Store()
	select {
	case <-started.Configured():
	case <-time.After(Patience):
		require.FailNow(a.t, "the server did not apply its queues")
	}
}

func (a *Agent) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if a.Agent != nil {
		select {
		case <-a.Done():
		default:
			if a.Node().IsLeader() {
				assert.NoError(a.t, a.Server.StopTasks(ctx), "stopping the tasks")
			}
		}
		assert.NoError(a.t, a.Shutdown(ctx))
	}
	if a.t.Failed() {
		a.t.Logf("the server's log:\n%s", a.Log())
	}
	// The tasks' supervisor may still be writing its last.
	for os.RemoveAll(a.Dir) != nil && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
