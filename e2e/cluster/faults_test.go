//go:build e2e

package cluster

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	faultCount = flag.Int("faults", len(faults), "how many faults TestFaults injects")
	faultSeed  = flag.Uint64("seed", 1, "the seed of their order, targets and lengths")
)

// The log is cut often, so that a server that was away needs a snapshot. Jobs are
// collected, but later than any client of the history is still asking about them.
const faultSettings = `
  heartbeat_timeout         = "250ms"
  server_stabilization_time = "100ms"
  job_gc_threshold          = "1m"
  snapshot_interval         = "500ms"
  snapshot_threshold        = 64
  trailing_logs             = 32
`

// TestFaults injects every kind of fault in a shuffled order, and then again, while clients write.
func TestFaults(t *testing.T) {
	t.Logf("-seed %d -faults %d", *faultSeed, *faultCount)
	c := onMachines(t)
	c.terms = preemptingTerms
	c.launch(faultSettings, 8)
	c.submit(c.client(), c.job(loadPrefix+"-long", untilOpen))
	c.awaitStart(loadPrefix + "-long")
	load := c.startLoad(200 * time.Millisecond)
	load.addPipelines(500 * time.Millisecond)
	load.addBorrowers(150 * time.Millisecond)
	history := load.record(*faultSeed, 40*time.Millisecond)

	n := &nemesis{cluster: c, random: rand.New(rand.NewPCG(*faultSeed, 0))}
	var order []int
	for i := range *faultCount {
		if len(order) == 0 {
			order = n.random.Perm(len(faults))
		}
		fault := faults[order[0]]
		order = order[1:]
		history.round.Add(1)
		started, leader := time.Now(), n.leaderOfMost()
		fault.inject(n, leader)
		// The next fault meets a cluster that runs tasks again, or one whose leader may still be taking over.
		if n.random.IntN(2) == 0 {
			c.awaitAnyStart("after " + fault.name)
		} else {
			load.awaitProgress(1, "after "+fault.name)
		}
		t.Logf("%d: %s (the leader was %s) took %v", i+1, fault.name, leader.name, time.Since(started).Round(time.Millisecond))
	}

	c.awaitHealth()
	load.awaitPreemption()
	c.openGate()
	c.verifyPipelinesAndBorrowers(load.verify())
	history.verify()
}

// nemesis injects a fault, and heals it before returning. The next may come before the servers have recovered.
type nemesis struct {
	*cluster
	random *rand.Rand
}

var faults = []struct {
	name   string
	inject func(n *nemesis, leader *server)
}{
	{"SIGKILL of the leader", func(n *nemesis, leader *server) { n.kill(leader) }},
	{"SIGKILL of a follower", func(n *nemesis, leader *server) { n.kill(n.follower(leader)) }},
	{"SIGKILL of all three", func(n *nemesis, _ *server) { n.kill(n.servers...) }},
	{"SIGTERM of the leader", (*nemesis).terminate},
	{"SIGSTOP of the leader", (*nemesis).freeze},
	{"the leader cut off", func(n *nemesis, leader *server) { n.partition(leader, "", true, true) }},
	{"the leader not heard", func(n *nemesis, leader *server) { n.partition(leader, "", true, false) }},
	{"the leader hearing nothing", func(n *nemesis, leader *server) { n.partition(leader, "", false, true) }},
	{"the leader's calls dropped, but not its answers", func(n *nemesis, leader *server) { n.partition(leader, "tcp dport 4748", true, false) }},
	{"one link cut", (*nemesis).cutLink},
	{"SIGKILL of the allocator plugin", (*nemesis).killAllocator},
	{"a follower wiped", (*nemesis).wipe},
	{"the leader's disk full", (*nemesis).fillDisk},
	{"a follower's disk full", func(n *nemesis, leader *server) { n.fillDisk(n.follower(leader)) }},
}

// leaderOfMost does not wait for a server that is still on its way back from the last fault.
func (n *nemesis) leaderOfMost() (leader *server) {
	n.await("a leader", func() bool {
		return slices.ContainsFunc(n.servers, func(absent *server) bool {
			leader = n.agreedLeader(n.except(absent))
			return leader != nil
		})
	})
	return leader
}

func (n *nemesis) follower(leader *server) *server { return n.except(leader)[n.random.IntN(2)] }

// linger is the length of a fault, not a wait for anything. Most end while the servers
// are still reacting, and one in ten outlasts all their timeouts.
func (n *nemesis) linger() {
	most := 100
	if n.random.IntN(10) == 0 {
		most = 1000
	}
	time.Sleep(time.Duration(n.random.IntN(most)) * time.Millisecond)
}

func (n *nemesis) kill(servers ...*server) {
	for _, s := range servers {
		s.Signal(syscall.SIGKILL)
	}
	for _, s := range servers {
		s.Wait()
	}
	n.linger()
	n.start(servers...)
}

func (n *nemesis) terminate(leader *server) {
	assert.Zero(n.t, leader.Stop())
	n.start(leader)
}

func (n *nemesis) freeze(leader *server) {
	leader.Signal(syscall.SIGSTOP)
	n.leader(n.except(leader)...)
	n.linger()
	leader.Signal(syscall.SIGCONT)
}

func (n *nemesis) drop(from, to *server, match string) {
	n.on(to, "nft add rule ip faults input ip saddr "+from.host+" "+match+" drop")
}

func (n *nemesis) mendNetwork() {
	for _, s := range n.servers {
		n.on(s, "nft flush chain ip faults input")
	}
}

// partition lasts until the others have a leader. Clients still reach every server.
func (n *nemesis) partition(leader *server, match string, outward, inward bool) {
	for _, other := range n.except(leader) {
		if outward {
			n.drop(leader, other, match)
		}
		if inward {
			n.drop(other, leader, match)
		}
	}
	n.leader(n.except(leader)...)
	n.linger()
	n.mendNetwork()
}

func (n *nemesis) cutLink(leader *server) {
	follower := n.follower(leader)
	n.drop(leader, follower, "")
	n.drop(follower, leader, "")
	n.await("the follower to give its leader up", func() bool {
		var address string
		return n.get(follower.url+"/v1/status/leader", &address) && address != leader.raft
	})
	n.linger()
	n.mendNetwork()
}

func (n *nemesis) killAllocator(*server) {
	n.await("an allocator plugin", func() bool {
		leader := n.leaderOfMost()
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range commands {
			command, _ := os.ReadFile(file)
			status, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "status"))
			if strings.Contains(string(command), "allocator-local") && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", leader.PID())) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				return pid > 1 && syscall.Kill(pid, syscall.SIGKILL) == nil
			}
		}
		return false
	})
	n.linger()
}

// wipe waits for health on both sides, since three servers survive the loss of only one disk at a time.
func (n *nemesis) wipe(*server) {
	n.awaitHealth()
	s := n.follower(n.leader())
	s.Kill()
	require.NoError(n.t, os.RemoveAll(s.dataDir))
	n.start(s)
	n.awaitHealth()
}

func (n *nemesis) fillDisk(s *server) {
	n.awaitHealth()
	var disk syscall.Statfs_t
	require.NoError(n.t, syscall.Statfs(s.disk(), &disk))
	// The size cannot go below what is in use, which may have grown meanwhile; a filler takes up the slack.
	size := (disk.Blocks-disk.Bfree)*uint64(disk.Bsize) + 16<<20
	system(n.t, fmt.Sprintf("mount -o remount,size=%d %s", size, s.disk()))
	filler := filepath.Join(s.disk(), "filler")

	// The log reuses its free pages, so only growth meets the full disk.
	client := n.client(n.except(s)...)
	for i := 0; s.Running(); i++ {
		require.Less(n.t, i, 1000, "server %s goes on with a full disk", s.name)
		fill(filler)
		ballast := n.job("ballast", fmt.Sprintf("# %0100000d", i))
		_, _ = client.RegisterHeld(context.Background(), &nomad.JobRegisterRequest{Job: ballast}) // It is only there to be written.
	}
	assert.Contains(n.t, s.Output(), "no space left on device")
	n.linger()
	require.NoError(n.t, os.Remove(filler))
	system(n.t, "mount -o remount,size="+diskSize+" "+s.disk())
	n.start(s)
}

// fill appends to a file until its small file system refuses.
func fill(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
}
