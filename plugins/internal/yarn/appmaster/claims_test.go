package appmaster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

func TestARestoreAdoptsWhatAnotherServerStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := &sluggish{cluster: sim.New(time.Now(), sim.Config{Hardware: sim.Hardware{Nodes: 2, NodeMB: 1024, NodeVcores: 1, MinimumMB: 1024}})}
		grants := 0
		cluster.cluster.OnGrant = func(*sim.Container) { grants++ }
		config := Config{
			Queue: sim.Queue, Heartbeat: time.Second, Brisk: 100 * time.Millisecond, MHzPerVcore: 1000, MinimumMB: 1024, StepMB: 1024,
			Prepare: func(*allocator.Allocation) Launch { return Launch{Context: sim.Pretend("task", time.Hour, 0)} },
		}
		// lead returns what is committed after a minute.
		lead := func(home string, epoch uint64, checkpoint []byte, live ...*allocator.LiveAllocation) []byte {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			handover := &allocator.Handover{Fence: &allocator.Fence{Epoch: epoch}, Checkpoint: checkpoint, Live: live}
			err := new(Runner).Run(ctx, config, home, cluster, allocator.Session{Handover: handover, Report: func(_ context.Context, report *allocator.Report) error {
				for _, status := range report.Statuses {
					live[0].Status = status
				}
				if report.Checkpoint != nil {
					checkpoint = report.Checkpoint
				}
				return nil
			}})
			require.ErrorIs(t, err, context.DeadlineExceeded)
			return checkpoint
		}
		first, second := t.TempDir(), t.TempDir()
		backup := lead(first, 0, nil)
		task := &allocator.LiveAllocation{Allocation: &allocator.Allocation{Id: "task"}}
		lead(second, 0, lead(first, 0, backup, task), task)

		task.Status = nil
		lead(second, 1, backup, task)
		require.Equal(t, allocator.State_STATE_RUNNING, task.Status.GetState())
		require.Equal(t, 1, grants)
	})
}
