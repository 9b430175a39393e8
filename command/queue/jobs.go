package queue

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/scoretable"
	"github.com/usher/usher/internal/lib/terminal"
)

func newJobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [QUEUE]",
		Short: "List the waiting jobs in order, with each weight's part in their scores",
		Long: `TOTAL is BASE plus the weights' columns, and the highest goes first. Jobs that cannot start, such as
held ones, come last.`,
		Example: `usher queue jobs
usher queue jobs -watch
usher queue jobs -tenant research -json`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	list := remote.AddListFlags(cmd, "BasePriority >= 90").WithUser().
		WithSinceAs("has waited only", func(since time.Time) string { return fmt.Sprint("Waited <= ", int64(time.Since(since))) }).
		WithStates("Cause", "resources", "jobs-ahead", "held", "dependency", "begin", "throttle", "back-off", "set-aside")
	var options api.ListOptions
	cmd.Flags().StringVar(&options.Tenant, "tenant", "", "Show only the jobs of the tenant `NAME`")
	cmd.Flags().StringVar(&options.Namespace, "namespace", "", "Show only the jobs of the namespace `NAME`")
	watch := cmd.Flags().Bool("watch", false, "Show the top of the list again every second, until Ctrl-C")

	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if err := list.Resolve(client); err != nil {
			return err
		}
		options.Queue, options.User, options.Filter, options.PerPage = flags.QueueName(args), list.User, list.Filter, list.Limit()
		if *watch {
			return watchQueueJobs(cmd, client, list, options)
		}
		page, err := remote.Fetch(cmd.Context(), client.QueueJobs, options)
		if err != nil {
			return err
		}
		return printQueueJobs(cmd, list, page)
	})
	return cmd
}

// watchQueueJobs ends only with an error. Once it has reached a server, it rides out an outage.
func watchQueueJobs(cmd *cobra.Command, client *api.Client, list *remote.ListFlags, options api.ListOptions) error {
	// The rest of the screen is for the title, the header and the notes.
	const otherLines = 6
	out := cmd.OutOrStdout()
	read := func() (*api.Page[api.QueueJob], error) {
		if _, height := terminal.Size(out); !cmd.Flags().Changed("limit") {
			options.PerPage = max(1, height-otherLines)
		}
		return remote.Fetch(cmd.Context(), client.QueueJobs, options)
	}
	page, err := read()
	for ; err == nil; page, err = remote.Persist(cmd, read) {
		if !*list.JSON {
			terminal.Clear(out)
			console.Say(cmd, "Queue %s at %s\n", options.Queue, time.Now().Format(time.TimeOnly))
		}
		if err := printQueueJobs(cmd, list, page); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
	return err
}

func printQueueJobs(cmd *cobra.Command, list *remote.ListFlags, page *api.Page[api.QueueJob]) error {
	jobs := page.Entries
	if *list.JSON {
		defer list.NoteCut(len(jobs), page.NextToken)
		return console.PrintJSON(cmd, jobs)
	}
	if len(jobs) == 0 {
		if page.Total > 0 {
			console.Note(cmd, "No match among %s.", terminal.Count(page.Total, "waiting job"))
		} else {
			console.Note(cmd, "No jobs are waiting. `usher job status` lists those that run or have ended.")
		}
		return nil
	}
	table, assumed := scoretable.Queue(jobs)
	if err := table.Print(cmd.OutOrStdout()); err != nil {
		return err
	}
	if assumed {
		console.Note(cmd, "? The plugin has not answered, so the least favourable factor stands in. See `usher plugin status`.")
	}
	if page.NextToken != "" {
		console.Note(cmd, "Showing %s of %s%s; -limit 0 shows all.", terminal.Number(len(jobs)), terminal.Count(page.Total, "waiting job"), console.Staleness(page.RankingAge))
	} else if stale := console.Staleness(page.RankingAge); stale != "" {
		console.Note(cmd, "%s%s.", terminal.Count(page.Total, "waiting job"), stale)
	}
	return nil
}
