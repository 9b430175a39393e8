package job

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/internal/lib/terminal"
)

// attach relays the output of a job of `usher run`, try after try, and exits with its result.
// A success whose output did not all arrive is a failure, since a script would take it for whole.
func attach(cmd *cobra.Command, client *api.Client, jobID string, submitted uint64) error {
	choice := taskChoice{group: "main", task: "main", submitted: submitted}
	var incomplete atomic.Bool
	seen := ""
	for {
		allocation, err := choice.allocation(cmd, client, jobID, seen, true)
		if err != nil {
			return err
		}
		if allocation == nil {
			break
		}
		seen = allocation.ID
		var streams sync.WaitGroup
		for stream, w := range map[string]io.Writer{"stdout": cmd.OutOrStdout(), "stderr": cmd.ErrOrStderr()} {
			log := taskLog{cmd: cmd, client: client, allocation: seen, task: choice.task, stream: stream}
			streams.Go(func() {
				// A task that could not start has no log, and its result says why.
				if err := log.copy(terminal.Filter(w), true); err != nil && !api.IsNotFound(err) {
					console.Warn(cmd.ErrOrStderr(), fmt.Sprintf("the output of %s is incomplete: %v", terminal.Text(jobID), api.Cause(err)))
					incomplete.Store(true)
				} else if log.gapped {
					incomplete.Store(true)
				}
			})
		}
		streams.Wait()
		(&taskLog{cmd: cmd, client: client, allocation: seen}).notePreemption()
	}
	if err := waitForJobs(cmd, client, []string{jobID}); err != nil {
		return err
	}
	if incomplete.Load() {
		return errors.New("the task succeeded, but not all of its output arrived here")
	}
	return nil
}
