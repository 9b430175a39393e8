package job

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry JOB...",
		Short: "Run again only what failed, timed out or was stopped",
		Long: `JOB may be an array, a pipeline or a batch of dispatches, and may still be running. A periodic job stands
for its latest launch, and a parameterized one for your latest batch. The stages and jobs that were
skipped because of it wait again. To give it more time or memory first, use "usher job update".`,
		Example: `usher job retry sweep
usher job retry -wait nightly`,
		Args: cmdline.Arguments("JOB..."),
	}
	wait := cmd.Flags().Bool("wait", false, "Wait for the jobs to end, and exit with their result")
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		var retried []string
		err := forEachJob(cmd, args, func(id string) error {
			result, err := client.Retry(cmd.Context(), id)
			if err == nil {
				console.WarnEach(cmd, result.Warnings)
				console.Say(cmd, "%s", describeRetry(result))
				retried = append(retried, result.ID)
			}
			return err
		})
		if err != nil || !*wait {
			return err
		}
		return waitForJobs(cmd, client, retried)
	})
	return cmd
}

func describeRetry(result *api.RetryResult) string {
	what := terminal.Count(result.Indices, "task")
	if result.Jobs > 1 {
		what = terminal.Count(result.Jobs, "job")
	}
	text := fmt.Sprintf("Queued %s of %s again", what, result.ID)
	if result.Revived > 0 {
		text += ", and revived " + terminal.Count(result.Revived, "skipped job")
	}
	return text + "."
}
