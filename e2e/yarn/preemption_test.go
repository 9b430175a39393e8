//go:build e2e

package yarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
)

// One victim's handler takes far longer than a node's 250 ms, and exits with 0. The other's never ends, and the leader changes.
func (c cluster) victimsHaveTheirGrace(t *testing.T) {
	const grace, stopped = 3 * time.Second, allocator.State_STATE_STOPPED
	rig, dir := c.lead(t), t.TempDir()
	victim := func(name, handler string) string {
		allocation := rig.Place(shell(`trap '`+handler+`' TERM; echo > "$1.ready"; while [ -e "$1.ready" ]; do sleep 0.1; done`, filepath.Join(dir, name)))
		allocation.Preemptions = 2
		rig.Start(allocation)
		return allocation.Id
	}
	saving, lingering := victim("saving", `sleep 1; echo "$USHER_PREEMPTIONS" > "$1"; exit 0`), victim("lingering", `echo >> "$1"`)
	awaitFile(t, filepath.Join(dir, "saving.ready"))
	awaitFile(t, filepath.Join(dir, "lingering.ready"))
	rig.Await(lingering, running)

	rig.Preempt(saving, time.Hour)
	ordered := time.Now()
	rig.Preempt(lingering, grace)
	require.Zero(t, rig.Await(saving, stopped).Tasks[0].ExitCode)
	saved, err := os.ReadFile(filepath.Join(dir, "saving"))
	require.NoError(t, err)
	require.Equal(t, "2\n", string(saved))

	awaitFile(t, filepath.Join(dir, "lingering"))
	rig.Lead()
	require.Contains(t, rig.Await(lingering, stopped).Details["diagnostics"], "killed by the ApplicationMaster")
	require.Greater(t, time.Since(ordered), grace)
}

// Others hold three quarters of the node, so the wide job fits the cluster and never what is left of it.
func TestAHeadThatOthersLeaveNoRoomForHoldsUpTheRestOnlyBriefly(t *testing.T) {
	const startTimeout = 2 * time.Second
	agent := testbinary.StartAgent(t, fmt.Sprintf(`queue "default" {
  start_timeout = %q
  allocator "yarnsim" {
    nodes         = 1
    others_memory = 12288
    work_dir      = %q
  }
}`, startTimeout, t.TempDir()))
	submit := func(name, memory, priority, duration string) {
		agent.MustRun("run", "-detach", "-name", name, "-memory", memory, "-priority", priority, "-meta", "usher_sim_duration="+duration, "--", "true")
	}
	heldUp := func(name string) time.Duration {
		began := time.Now()
		submit(name, "1024", "1", "0s")
		waitForStatus(t, agent, name, "succeeded")
		t.Log(name, "took", time.Since(began))
		return time.Since(began)
	}
	submit("endless", "1024", "50", "100h")
	testbinary.Wait(t, "the endless job to run", func() bool { return allocations(t, agent, "endless")["running"] == 1 })
	submit("wide", "16384", "90", "1s")
	// The margin is for a slow machine.
	require.Less(t, heldUp("beside-a-task"), startTimeout+10*time.Second)
	require.Empty(t, allocations(t, agent, "wide"))

	// With nothing of usher's running, YARN is asked for it after all.
	agent.MustRun("job", "stop", "endless")
	testbinary.Wait(t, "the wide job to be placed", func() bool { return len(allocations(t, agent, "wide")) > 0 })
	require.Less(t, heldUp("behind-the-ask"), startTimeout+10*time.Second)
	waitForStatus(t, agent, "wide", "granted no container")
}
