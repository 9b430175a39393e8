package appmaster

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// Config is how a master behaves.
type Config struct {
	// Queue is the YARN queue to run in.
	Queue string
	// Heartbeat is the longest time between heartbeats while there are tasks.
	// After any news they come every Brisk, and slow down from there.
	Heartbeat, Brisk time.Duration
	MHzPerVcore      int64
	// CoreMHz is what a job gets for each core that it asks for. It defaults to one vcore.
	CoreMHz int64
	// MinimumMB and StepMB are how the scheduler rounds, which it does not tell.
	MinimumMB, StepMB int64
	// Prepare says how to run an allocation.
	Prepare func(*allocator.Allocation) Launch
	// StatusesPerReport bounds a raft entry. It defaults to 500.
	StatusesPerReport int
}

// Launch is how to run an allocation's task, or why it cannot be run.
type Launch struct {
	Task    string
	Context *protocol.LaunchContext
	Err     error
}

// Check reports the bad values among those that both allocators' blocks set.
func (c Config) Check(block base.Config, workDir string) error {
	var faults []error
	if workDir != "" && !filepath.IsAbs(workDir) {
		faults = append(faults, block.Errorf("work_dir", "It must be an absolute path, so that every server finds the same folder."))
	}
	if c.Heartbeat < 10*time.Millisecond || c.Heartbeat > time.Minute {
		faults = append(faults, block.Errorf("heartbeat_interval", "It must be from 10ms to 1m."))
	}
	if c.MHzPerVcore < 1 || c.MHzPerVcore > 100_000 {
		faults = append(faults, block.Errorf("mhz_per_vcore", "It must be from 1 to 100000."))
	}
	if c.MinimumMB < 1 || c.MinimumMB > 1<<20 {
		faults = append(faults, block.Errorf("minimum_memory", "It must be from 1 to 1048576 MB."))
	}
	return errors.Join(faults...)
}
