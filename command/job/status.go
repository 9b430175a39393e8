package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [JOB]",
		Short: "List jobs, or show one",
		Long: "Here and in explain, logs and wait, the start of an ID will do if only one job has it.\n" +
			"Of a job with many allocations it shows a few, failed ones first, unless -limit or -json is given.",
		Example: `usher job status
usher job status train
usher job status -mine -state failed -since 1d
usher job status -namespace '*' -filter 'Status == "running"'`,
		Args: cmdline.Arguments("[JOB]"),
	}
	list := remote.AddListFlags(cmd, `Status == "failed"`).WithUser().WithSince("was submitted", "SubmitTime").
		WithStates("Status", "waiting=pending", "running", "held", "succeeded", "failed", "timed-out", "stopped", "skipped")
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		if err := list.Resolve(client); err != nil {
			return err
		}
		if len(args) == 1 {
			return showJob(cmd, client, list, args[0])
		}
		jobs, err := listJobs(cmd.Context(), client, list, "", list.Limit())
		if err != nil {
			return err
		}
		defer list.NoteCut(len(jobs.Entries), jobs.NextToken)
		switch {
		case *list.JSON:
			return console.PrintJSON(cmd, jobs.Entries)
		case len(jobs.Entries) == 0 && list.Filter+list.User != "":
			console.Note(cmd, "No job in the namespace meets the filter.")
			return nil
		case len(jobs.Entries) == 0:
			console.Note(cmd, "No jobs. Submit one with `usher run` or `usher job run`, or look in every namespace with -namespace '*'.")
			return nil
		}
		return printJobs(cmd, jobs.Entries)
	})
	return cmd
}

func listJobs(ctx context.Context, client *api.Client, list *remote.ListFlags, prefix string, limit int) (*api.Page[api.ListedJob], error) {
	return remote.Fetch(ctx, func(ctx context.Context, options api.ListOptions) (*api.Page[api.ListedJob], error) {
		return client.Jobs(ctx, prefix, options)
	}, api.ListOptions{PerPage: limit, Filter: list.Filter, User: list.User})
}

func printJobs(cmd *cobra.Command, jobs []api.ListedJob) error {
	slices.SortStableFunc(jobs, func(a, b api.ListedJob) int { return cmp.Compare(a.SubmitTime, b.SubmitTime) })
	table := terminal.NewTable("JOB", "NAMESPACE", ">PRIORITY", "STATUS", "SUBMITTED", "OWNER")
	for _, job := range jobs {
		status := listedStatus(job)
		table.Row(job.ID, job.Namespace, job.Priority, console.StatusStyle(status).Of(status), terminal.Time(time.Unix(0, job.SubmitTime)), job.Owner)
	}
	return table.Print(cmd.OutOrStdout())
}

func listedStatus(job api.ListedJob) string {
	switch {
	case job.StatusDescription != "":
		return job.StatusDescription
	case job.Periodic:
		return "periodic"
	case job.ParameterizedJob:
		return "parameterized"
	}
	return job.Status
}
