package job

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func describeBatch(b *api.BatchCounts) string {
	return fmt.Sprintf("%s of %s succeeded, %s did not, %s have not ended", terminal.Number(b.Jobs-b.Unfinished-b.Unsuccessful),
		terminal.Count(b.Jobs, "job"), terminal.Number(b.Unsuccessful), terminal.Number(b.Unfinished))
}

// showBatch counts a batch's jobs, and lists those that did not succeed.
func showBatch(cmd *cobra.Command, client *api.Client, list *remote.ListFlags, batch *api.JobResult) error {
	failed, err := remote.Fetch(cmd.Context(), func(ctx context.Context, options api.ListOptions) (*api.Page[api.ListedJob], error) {
		return client.Jobs(ctx, batch.Batch.ParentID+"/", options)
	}, api.ListOptions{PerPage: list.Limit(), Filter: fmt.Sprintf(`Batch == %q and Status == "dead" and Status != "succeeded"`, batch.ID)})
	if err != nil {
		return err
	}
	defer list.NoteCut(len(failed.Entries), failed.NextToken)
	if *list.JSON {
		return console.PrintJSON(cmd, struct {
			Result       *api.JobResult
			Unsuccessful []api.ListedJob
		}{batch, failed.Entries})
	}
	console.Say(cmd, "%s: %s.", batch.ID, describeBatch(batch.Batch))
	if len(failed.Entries) == 0 {
		return nil
	}
	defer noteRetry(cmd, batch)
	console.Say(cmd, "")
	return printJobs(cmd, failed.Entries)
}
