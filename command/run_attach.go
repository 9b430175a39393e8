package command

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/terminal"
)

// attach relays the output of a job of `usher run`, try after try, and exits with its result.
func attach(cmd *cobra.Command, client *api.Client, jobID string, submitted uint64) error {
	choice := taskChoice{group: "main", task: "main", submitted: submitted}
	for seen := ""; ; {
		allocation, err := choice.allocation(cmd, client, jobID, seen, true)
		if err != nil {
			return err
		}
		if allocation == nil {
			break
		}
		seen = allocation.ID
		var streams errgroup.Group
		for stream, w := range map[string]io.Writer{"stdout": cmd.OutOrStdout(), "stderr": cmd.ErrOrStderr()} {
			log := taskLog{client, seen, choice.task, stream}
			streams.Go(func() error { return log.follow(cmd, terminal.Filter(w)) })
		}
		// A task that could not start has no log, and its result says why.
		if err := streams.Wait(); err != nil && !api.IsNotFound(err) {
			warn(cmd.ErrOrStderr(), fmt.Sprintf("the output of %s is incomplete: %v", terminal.Text(jobID), api.Cause(err)))
		}
	}
	return waitForJobs(cmd, client, []string{jobID})
}
