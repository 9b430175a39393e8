package testbinary

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary/freeport"
)

// FreePort returns a loopback TCP port that stays free for this test.
func FreePort(t testing.TB) int { return freeport.Claim(t) }

// Agent is a server with a directory and ports of its own.
type Agent struct {
	// Process is the latest one started.
	*Process
	// Name, HTTPPort and RaftPort go into the file that Configure writes.
	Name               string
	HTTPPort, RaftPort int
	// Dir is the working directory. It holds ConfigFile and DataDir.
	Dir, ConfigFile, DataDir string
	// Env is added to the environment of the agent and of its commands.
	Env []string

	t testing.TB
}

// NewAgent picks a directory and ports, and starts nothing, so that the members
// of a cluster can name each other in their configs.
func NewAgent(t testing.TB) *Agent {
	t.Helper()
	dir := TempDir(t)
	return &Agent{
		Name:       filepath.Base(dir),
		HTTPPort:   FreePort(t),
		RaftPort:   FreePort(t),
		Dir:        dir,
		ConfigFile: filepath.Join(dir, "usher.hcl"),
		DataDir:    filepath.Join(dir, "data"),
		t:          t,
	}
}

// StartAgent starts a lone server with the given HCL, and waits until it leads.
func StartAgent(t testing.TB, hcl string) *Agent {
	t.Helper()
	a := NewAgent(t)
	a.Configure(hcl)
	a.Start()
	a.WaitForLeader()
	return a
}

// Address returns the URL of the HTTP API.
func (a *Agent) Address() string { return fmt.Sprintf("http://127.0.0.1:%d", a.HTTPPort) }

// RaftAddress returns the address for other servers' retry_join.
func (a *Agent) RaftAddress() string { return fmt.Sprintf("127.0.0.1:%d", a.RaftPort) }

// Configure writes ConfigFile: the given HCL, then name, data_dir and ports.
func (a *Agent) Configure(hcl string) {
	a.t.Helper()
	hcl += fmt.Sprintf("\nname = %q\ndata_dir = %q\nports {\n  http = %d\n  raft = %d\n}\n", a.Name, a.DataDir, a.HTTPPort, a.RaftPort)
	require.NoError(a.t, os.WriteFile(a.ConfigFile, []byte(hcl), 0o600))
}

// Start starts the server, or starts it again, without waiting for it.
func (a *Agent) Start(flags ...string) {
	a.t.Helper()
	cmd := Command(a.Dir, append([]string{"agent", "-config", a.ConfigFile}, flags...)...)
	cmd.Env = append(cmd.Env, a.Env...)
	a.Process = Start(a.t, cmd)
}

// Restart kills the server with SIGKILL, starts it again and waits for a leader.
func (a *Agent) Restart() {
	a.t.Helper()
	a.Kill()
	a.Start()
	a.WaitForLeader()
}

// Leader returns the raft address of the leader that the server knows of, or "".
func (a *Agent) Leader() string {
	client := http.Client{Timeout: 5 * time.Second}
	response, err := client.Get(a.Address() + "/v1/status/leader")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var leader string
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&leader) != nil {
		return ""
	}
	return leader
}

// WaitForLeader waits until the server knows of a leader.
func (a *Agent) WaitForLeader() {
	a.t.Helper()
	a.waitUntil("a leader", func() bool { return a.Leader() != "" })
}

// Run runs a command against the server. A failing command does not fail the test.
func (a *Agent) Run(args ...string) Result {
	a.t.Helper()
	return a.RunWithInput("", args...)
}

// RunWithInput is Run with text on the command's standard input.
func (a *Agent) RunWithInput(input string, args ...string) Result {
	a.t.Helper()
	env := append(Environ(), "USHER_ADDR="+a.Address())
	return run(a.t, append(env, a.Env...), strings.NewReader(input), args)
}

// MustRun runs a command that has to succeed, and returns its standard output.
func (a *Agent) MustRun(args ...string) string {
	a.t.Helper()
	result := a.Run(args...)
	require.Zero(a.t, result.ExitCode, "usher %q:\n%s%s", args, result.Stdout, result.Stderr)
	return result.Stdout
}
