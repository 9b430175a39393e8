package command

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/cli/scoretable"
	"github.com/usher/usher/internal/lib/terminal"
)

func newQueueJobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [QUEUE]",
		Short: "List the waiting jobs in order, with each weight's part in their scores",
		Long: `TOTAL is BASE plus the weights' columns, and the highest goes first. Jobs that cannot start, such as
held ones, come last.`,
		Example: `usher queue jobs
usher queue jobs -watch
usher queue jobs -tenant research -json`,
		Args: arguments("[QUEUE]"),
	}
	flags := addClientFlags(cmd).withQueue(cmd)
	list := addListFlags(cmd, "BasePriority >= 90").withUser()
	var options api.ListOptions
	cmd.Flags().StringVar(&options.Tenant, "tenant", "", "Show only the jobs of the tenant `NAME`")
	cmd.Flags().StringVar(&options.Namespace, "namespace", "", "Show only the jobs of the namespace `NAME`")
	watch := cmd.Flags().Bool("watch", false, "Show the top of the list again every second, until Ctrl-C")

	cmd.RunE = flags.runE(func(client *api.Client, args []string) error {
		options.Queue, options.User, options.Filter, options.PerPage = flags.queueName(args), list.user, list.filter, list.limit()
		if *watch {
			return watchQueueJobs(cmd, client, list, options)
		}
		page, err := fetch(cmd.Context(), client.QueueJobs, options)
		if err != nil {
			return err
		}
		return printQueueJobs(cmd, list, page)
	})
	return cmd
}

// watchQueueJobs ends only with an error. Once it has reached a server, it rides out an outage.
func watchQueueJobs(cmd *cobra.Command, client *api.Client, list *listFlags, options api.ListOptions) error {
	// The rest of the screen is for the title, the header and the notes.
	const otherLines = 6
	out := cmd.OutOrStdout()
	read := func() (*api.Page[api.QueueJob], error) {
		if _, height := terminal.Size(out); !cmd.Flags().Changed("limit") {
			options.PerPage = max(1, height-otherLines)
		}
		return fetch(cmd.Context(), client.QueueJobs, options)
	}
	page, err := read()
	for ; err == nil; page, err = persist(cmd, read) {
		if !*list.json {
			terminal.Clear(out)
			say(cmd, "Queue %s at %s\n", options.Queue, time.Now().Format(time.TimeOnly))
		}
		if err := printQueueJobs(cmd, list, page); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
	return err
}

func printQueueJobs(cmd *cobra.Command, list *listFlags, page *api.Page[api.QueueJob]) error {
	jobs := page.Entries
	if *list.json {
		defer list.noteCut(len(jobs), page.NextToken)
		return printJSON(cmd, jobs)
	}
	if len(jobs) == 0 {
		if page.Total > 0 {
			note(cmd, "No match among %s.", terminal.Count(page.Total, "waiting job"))
		} else {
			note(cmd, "No jobs are waiting. `usher job status` lists those that run or have ended.")
		}
		return nil
	}
	table, assumed := scoretable.Queue(jobs)
	if err := table.Print(cmd.OutOrStdout()); err != nil {
		return err
	}
	if assumed {
		note(cmd, "? The plugin has not answered, so the least favourable factor stands in. See `usher plugin status`.")
	}
	if page.NextToken != "" {
		note(cmd, "Showing %s of %s%s; -limit 0 shows all.", terminal.Number(len(jobs)), terminal.Count(page.Total, "waiting job"), staleness(page.RankingAge))
	} else if stale := staleness(page.RankingAge); stale != "" {
		note(cmd, "%s%s.", terminal.Count(page.Total, "waiting job"), stale)
	}
	return nil
}
