//go:build e2e

package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

type server struct {
	*testbinary.Process
	name, host, url, raft string
	dir, dataDir, config  string
	// prefix is the command that puts a process on the server's own machine.
	prefix []string
	// binary, if set, is run in place of this version.
	binary string
}

type cluster struct {
	t       testing.TB
	dir     string
	servers []*server
	// Servers on other machines take no request without a token, which is then an admin's.
	remote bool
	token  string
	// blocks is added to each server's config, and terms to its queue block.
	blocks, terms string
}

var names = []string{"one", "two", "three"}

// onLoopback returns three servers with free ports, neither configured nor started.
func onLoopback(t testing.TB) *cluster {
	c := &cluster{t: t, dir: testbinary.TempDir(t)}
	for _, name := range names {
		c.add(name, "127.0.0.1", testbinary.FreePort(t), testbinary.FreePort(t))
	}
	return c
}

// onMachines is onLoopback with a network namespace and a disk for each, and
// the addresses 10.0.0.1 to 10.0.0.3. Only one such cluster can exist at a time.
func onMachines(t testing.TB) *cluster {
	needSandbox(t)
	c := &cluster{t: t, dir: testbinary.TempDir(t), remote: true}
	system(t, "ip link add switch type bridge")
	t.Cleanup(func() { system(t, "ip link delete switch") })
	system(t, "ip address add 10.0.0.254/24 dev switch")
	system(t, "ip link set switch up")
	for i, name := range names {
		s := c.add(name, fmt.Sprint("10.0.0.", i+1), 4747, 4748)
		s.prefix = []string{"nsenter", "--net=/run/netns/" + name}
		system(t, "ip netns add "+name)
		system(t, "ip link add to-"+name+" type veth peer name eth0 netns "+name)
		system(t, "ip link set to-"+name+" master switch up")
		c.on(s, "ip address add "+s.host+"/24 dev eth0")
		c.on(s, "ip link set eth0 up")
		c.on(s, "ip link set lo up")
		c.on(s, "nft add table ip faults { chain input { type filter hook input priority 0 ; } ; }")
		system(t, "mount -t tmpfs -o size="+diskSize+" disk "+s.disk())
		t.Cleanup(func() {
			system(t, "umount --lazy "+s.disk())
			system(t, "ip link delete to-"+name)
			system(t, "ip netns delete "+name)
		})
	}
	return c
}

const diskSize = "1g"

func (s *server) disk() string { return filepath.Dir(s.dataDir) }

func (c *cluster) add(name, host string, httpPort, raftPort int) *server {
	s := &server{name: name, host: host, url: fmt.Sprintf("http://%s:%d", host, httpPort), raft: fmt.Sprintf("%s:%d", host, raftPort)}
	s.dir = filepath.Join(c.dir, name)
	s.dataDir, s.config = filepath.Join(s.dir, "disk", "usher"), filepath.Join(s.dir, "usher.hcl")
	require.NoError(c.t, os.MkdirAll(s.disk(), 0o755))
	c.servers = append(c.servers, s)
	return s
}

func (c *cluster) on(s *server, line string) {
	c.t.Helper()
	system(c.t, strings.Join(s.prefix, " ")+" "+line)
}

// launch starts the servers with these lines in their server blocks, and a
// queue of the given number of 100 MHz slots that any of them can adopt.
func (c *cluster) launch(settings string, slots int) *cluster {
	var join []string
	for _, s := range c.servers {
		join = append(join, fmt.Sprintf("%q", s.raft))
	}
	port := func(address string) string { return address[strings.LastIndex(address, ":")+1:] }
	for _, s := range c.servers {
		config := fmt.Sprintf(configTemplate, s.name, s.dataDir, s.host, port(s.url), port(s.raft), c.remote,
			strings.Join(join, ", "), settings, c.terms, 100*slots, filepath.Join(c.dir, "tasks"))
		require.NoError(c.t, os.WriteFile(s.config, []byte(config+c.blocks), 0o600))
	}
	c.start(c.servers...)
	if c.remote {
		c.leader()
		c.token = strings.TrimSpace(c.mustShell("usher acl bootstrap -address " + urls(c.servers) + " 2>/dev/null"))
	}
	c.awaitHealth()
	testbinary.Wait(c.t, "the queue", func() bool { return c.get(c.servers[0].url+"/v1/queue", new(any)) })
	return c
}

const configTemplate = `
name      = %q
data_dir  = %q
bind_addr = %q
insecure  = true
ports {
  http = %s
  raft = %s
}
acl { enabled = %t }
server {
  bootstrap_expect = 3
  retry_join       = [%s]
  %s
}
queue "default" {
  tenant_by = "meta.team"
  %s
  allocator "local" {
    cpu      = %d
    memory   = 100000
    work_dir = %q
  }
  weight "age" {
    weight  = 10
    max_age = "24h"
  }
  weight "usage" { weight = 10 }
}
`

func (c *cluster) start(servers ...*server) {
	for _, s := range servers {
		plain := testbinary.Command(s.dir, "agent", "-config", s.config)
		plain.Args[0] = cmp.Or(s.binary, plain.Args[0])
		args := append(slices.Clone(s.prefix), plain.Args...)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = plain.Dir, plain.Env
		s.Process = testbinary.Start(c.t, cmd)
	}
}

func (c *cluster) except(s *server) []*server {
	return slices.DeleteFunc(slices.Clone(c.servers), func(other *server) bool { return other == s })
}

// No proxy of the environment's can reach the sandbox, so clients get transports of their own.
var probe = http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{}}

func (c *cluster) request(url string) (*http.Response, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(c.t, err)
	request.Header.Set("X-Nomad-Token", c.token)
	return probe.Do(request)
}

// get reports whether the answer was 200, and decodes it.
func (c *cluster) get(url string, into any) bool {
	response, err := c.request(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(into) == nil
}

// await is testbinary.Wait at a steady pace, since a thousand faults would add up its back-off.
func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(testbinary.Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.logGoroutines()
			c.t.Fatalf("waited %s for %s", testbinary.Patience, what)
		}
	}
}

// logGoroutines shows where a server hangs, which its log does not.
func (c *cluster) logGoroutines() {
	for _, s := range c.servers {
		if response, err := c.request(s.url + "/v1/agent/pprof/goroutine?debug=1"); err == nil {
			stacks, _ := io.ReadAll(response.Body) // A part is better than none.
			_ = response.Body.Close()
			c.t.Logf("the goroutines of server %s:\n%s", s.name, stacks)
		}
	}
}

// leader waits until the servers, by default all, agree that one of them leads.
func (c *cluster) leader(among ...*server) (leader *server) {
	c.t.Helper()
	if among == nil {
		among = c.servers
	}
	c.await("a leader", func() bool {
		leader = c.agreedLeader(among)
		return leader != nil
	})
	return leader
}

// agreedLeader returns nil unless the servers all name the same one of them.
func (c *cluster) agreedLeader(among []*server) *server {
	c.t.Helper()
	leaders := make([]string, len(among))
	for i, s := range among {
		require.True(c.t, s.Running(), "server %s has exited", s.name)
		c.get(s.url+"/v1/status/leader", &leaders[i])
	}
	if i := slices.IndexFunc(among, func(s *server) bool { return s.raft == leaders[0] }); i >= 0 && len(slices.Compact(leaders)) == 1 {
		return among[i]
	}
	return nil
}

// awaitHealth waits until every server has caught up and votes.
func (c *cluster) awaitHealth() {
	c.t.Helper()
	for _, s := range c.servers {
		c.await("server "+s.name+" to be healthy", func() bool {
			require.True(c.t, s.Running(), "server %s has exited", s.name)
			var self nomad.AgentSelf
			return c.get(s.url+"/v1/agent/health", new(any)) && c.get(s.url+"/v1/agent/self", &self) && self.Member.Tags["voter"] == "true"
		})
	}
}

func (c *cluster) raftStat(s *server, name string) string {
	var self nomad.AgentSelf
	require.True(c.t, c.get(s.url+"/v1/agent/self", &self))
	return self.Stats["raft"][name]
}

func urls(servers []*server) string {
	var all []string
	for _, s := range servers {
		all = append(all, s.url)
	}
	return strings.Join(all, ",")
}

// client talks to the given servers, or to all.
func (c *cluster) client(servers ...*server) *api.Client {
	if servers == nil {
		servers = c.servers
	}
	client, err := api.NewClient(api.Config{Address: urls(servers), Token: c.token, Transport: &http.Transport{MaxIdleConnsPerHost: 64}})
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// usher runs a command that has to succeed, against all the servers.
func (c *cluster) usher(args ...string) string {
	c.t.Helper()
	cmd := testbinary.Command(c.dir, args...)
	cmd.Env = append(cmd.Env, "USHER_ADDR="+urls(c.servers), "USHER_TOKEN="+c.token)
	output, err := cmd.CombinedOutput()
	require.NoError(c.t, err, "usher %q: %s", args, output)
	return string(output)
}

// awaitEqualStores compares the digests of the servers' own snapshots.
func (c *cluster) awaitEqualStores() {
	c.t.Helper()
	testbinary.Wait(c.t, "the three stores to be identical", func() bool {
		var digests []string
		for _, s := range c.servers {
			response, err := c.request(s.url + "/v1/operator/snapshot?stale")
			require.NoError(c.t, err)
			response.Body.Close()
			digests = append(digests, response.Header.Get("Digest"))
		}
		return digests[0] != "" && len(slices.Compact(digests)) == 1
	})
}
