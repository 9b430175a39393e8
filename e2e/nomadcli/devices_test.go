//go:build e2e

package nomadcli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestNomadsCLIPrintsDevicesAndCores(t *testing.T) {
	nomadagent.Binary(t)
	server := testbinary.StartAgent(t, `queue "default" {
  allocator "local" {
    device "nvidia/gpu/A100" {
      ids    = ["GPU-a", "GPU-b"]
      memory = 40960
    }
  }
}`)
	server.MustRun("run", "-name", "train", "-gpus", "1", "-cores", "1", "--", "sleep", "600")
	testbinary.Wait(t, "the job to run", func() bool {
		return strings.Contains(mustCLI(t, server.Address(), "", "job allocs train"), "running")
	})
	id := strings.TrimSpace(mustCLI(t, server.Address(), "", "job allocs -t {{range.}}{{.ID}}{{end}} train"))
	allocation := mustCLI(t, server.Address(), "", "alloc status "+id)
	assert.Regexp(t, `nvidia/gpu/A100\[GPU-a\] +held`, allocation)
	assert.NotContains(t, allocation, "GPU-b")
	assert.Regexp(t, `(?m)^[1-9]\d+ MHz +300 MiB`, allocation)

	node := mustCLI(t, server.Address(), "", "node status -verbose "+strings.Fields(allocation[strings.Index(allocation, "Node ID"):])[3])
	assert.Regexp(t, `Device Group += nvidia/gpu/A100\s+memory += 40960 MiB`, node)
	server.MustRun("job", "stop", "train")
}
