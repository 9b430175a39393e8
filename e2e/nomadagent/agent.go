//go:build e2e

// Package nomadagent runs a real Nomad agent for a test, on free loopback ports.
package nomadagent

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// CPU and Memory are the node's capacity in MHz and MB, on any machine.
const (
	CPU    = 1000
	Memory = 4096
)

// settings keep the agent from reaching for anything but itself. Left to its
// defaults, it calls cloud metadata addresses, Docker, Consul and an update
// service.
const settings = `
name                 = "loopback"
data_dir             = %[1]q
bind_addr            = "127.0.0.1"
disable_update_check = true

ports {
  http = %[2]d
  rpc  = %[3]d
  serf = %[4]d
}

advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}

server {
  enabled          = %[7]t
  bootstrap_expect = 1
}

client {
  enabled           = true
  servers           = ["127.0.0.1:%[8]d"]
  network_interface = "lo"
  cpu_total_compute = %[5]d
  memory_total_mb   = %[6]d

  options = {
    "driver.allowlist"     = "raw_exec"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
}

plugin "raw_exec" {
  config { enabled = true }
}

# Nomad asks Consul about itself whatever is switched off, so it gets an
# address that cannot exist.
consul {
  address          = "unix:///dev/null/no-consul"
  auto_advertise   = false
  client_auto_join = false
  server_auto_join = false
}

vault { enabled = false }
`

// Agent is one Nomad server and client, with raft on disk.
type Agent struct {
	// Process is the latest one started.
	*testbinary.Process
	// Address is the URL of the HTTP API, and Client talks to it.
	Address string
	Client  *nomad.Client
	// Env is added to the environment of its commands.
	Env []string

	t       testing.TB
	dir     string
	rpcPort int
	configs []string
}

// Binary returns the path of nomad. Without one the test is skipped, or fails in CI.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("nomad")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("nomad is not on the PATH")
	}
	require.NoError(t, err)
	return path
}

// New writes an agent's config, with each further piece of HCL laid over it, and starts nothing.
func New(t testing.TB, more ...string) *Agent {
	t.Helper()
	return newAgent(t, 0, more...)
}

// newAgent makes a server too, unless it is given the RPC port of one.
func newAgent(t testing.TB, server int, more ...string) *Agent {
	t.Helper()
	Binary(t)
	http, rpc := testbinary.FreePort(t), testbinary.FreePort(t)
	a := &Agent{t: t, dir: testbinary.TempDir(t), rpcPort: rpc, Address: fmt.Sprintf("http://127.0.0.1:%d", http)}
	t.Cleanup(a.unmount)
	base := fmt.Sprintf(settings, filepath.Join(a.dir, "data"), http, rpc, freeGossipPort(t), CPU, Memory, server == 0, cmp.Or(server, rpc))
	for i, layer := range append([]string{base}, more...) {
		name := fmt.Sprintf("layer-%d.hcl", i)
		require.NoError(t, os.WriteFile(filepath.Join(a.dir, name), []byte(layer), 0o600))
		a.configs = append(a.configs, "-config="+name)
	}
	var err error
	a.Client, err = nomad.NewClient(&nomad.Config{Address: a.Address})
	require.NoError(t, err)
	return a
}

// Start starts an agent, and waits until it can run a job. When the test ends,
// the agent and its tasks are killed.
func Start(t testing.TB, more string) *Agent {
	t.Helper()
	a := New(t, more)
	a.Boot()
	a.WaitReady()
	return a
}

// Boot launches a new server for the first time.
func (a *Agent) Boot() {
	a.t.Helper()
	a.Launch()
	// A node that registers before the new server has made its key tries again
	// only after half a minute. A restart is quicker.
	a.WaitFor("initialized keyring")
	if strings.Contains(a.Output(), "error registering") {
		a.Kill()
		a.Launch()
	}
}

// Join starts a second node in the agent's cluster, without waiting for it.
func (a *Agent) Join(more string) *Agent {
	a.t.Helper()
	node := newAgent(a.t, a.rpcPort, more)
	node.Launch()
	return node
}

// Launch starts the agent, or starts it again after Kill, without waiting.
func (a *Agent) Launch() {
	a.t.Helper()
	command := a.Command(append([]string{"agent"}, a.configs...)...)
	// With an https address there, the agent's own templates cannot read variables.
	command.Env = slices.DeleteFunc(command.Env, func(entry string) bool { return strings.HasPrefix(entry, "NOMAD_ADDR=") })
	a.Process = testbinary.Start(a.t, command)
}

// WaitReady waits until the node can run a job.
func (a *Agent) WaitReady() {
	a.t.Helper()
	testbinary.Wait(a.t, "Nomad's node to be ready", func() bool {
		require.True(a.t, a.Running(), "Nomad exited")
		nodes, _, err := a.Client.Nodes().List(nil)
		return err == nil && len(nodes) == 1 && nodes[0].Status == nomad.NodeStatusReady &&
			nodes[0].Drivers["raw_exec"] != nil && nodes[0].Drivers["raw_exec"].Healthy
	})
}

// Command returns a nomad command that talks to this agent.
func (a *Agent) Command(args ...string) *exec.Cmd {
	command := exec.Command(Binary(a.t), args...)
	command.Dir = a.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.dir, "TMPDIR=" + a.dir, "NOMAD_ADDR=" + a.Address}
	command.Env = append(command.Env, a.Env...)
	return command
}

// unmount undoes the mounts that Nomad, as root, makes for its tasks' secrets.
func (a *Agent) unmount() {
	require.NoError(a.t, testbinary.KillUnder(a.dir))
	mounts, _ := os.ReadFile("/proc/self/mounts")
	for _, line := range slices.Backward(strings.Split(string(mounts), "\n")) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.HasPrefix(fields[1], a.dir+"/") {
			output, err := exec.Command("umount", "--lazy", fields[1]).CombinedOutput()
			require.NoError(a.t, err, "%s", output)
		}
	}
}
