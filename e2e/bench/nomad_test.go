//go:build e2e && linux

package bench

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// nomadConfig spares Nomad all the work that it can do without, short of syncing its log.
const nomadConfig = `
server {
  raft_boltdb { no_freelist_sync = true }
  enable_event_broker = false
}

client {
  gc_max_allocs            = 100000
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
}

limits { http_max_conns_per_client = 0 }

telemetry { collection_interval = "1m" }
`

type nomad struct{ jobAPI }

func nomadUsable() error {
	_, err := exec.LookPath("nomad")
	return err
}

func nomadVersion(t testing.TB) string {
	output, err := nomadagent.New(t).Command("version").Output()
	require.NoError(t, err)
	return firstLine(string(output))
}

func startNomad(t testing.TB, workload string) runner {
	agent := nomadagent.New(t, nomadConfig, *nomadFlag)
	// Collecting less often makes it about half as fast again, in over twice the memory.
	if workload != "memory" {
		agent.Env = []string{"GOGC=" + *nomadGCFlag}
	}
	agent.Boot()
	agent.WaitReady()
	return nomad{jobAPI{t, strings.TrimPrefix(agent.Address, "http://"), agent.PID()}}
}

func (n nomad) settle() {
	testbinary.Wait(n.t, "Nomad to evaluate every job", func() bool {
		time.Sleep(time.Second) // Each answer may take a scan of them all.
		return len(fetch[[]any](n.t, n.address, "/v1/evaluations?status=pending&per_page=1&reverse=true")) == 0
	})
}

// submitInBulk dispatches the jobs singly, since Nomad has no route for many.
func (n nomad) submitInBulk(jobs int) time.Duration {
	n.registerParent(manySlots, "/bin/true")
	return send(n.t, n.address, n.dispatches(jobs), manyClients)
}
