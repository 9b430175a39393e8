package command

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

func newJobStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [JOB]",
		Short: "List jobs, or show one",
		Long: "Here and in explain, logs and wait, the start of an ID will do if only one job has it.\n" +
			"Of a job with many allocations it shows a few, failed ones first, unless -limit or -json is given.",
		Example: `usher job status
usher job status train
usher job status -namespace '*' -filter 'Status == "running"'`,
		Args: arguments("[JOB]"),
	}
	list := addListFlags(cmd, `Status == "failed"`).withUser()
	cmd.RunE = addClientFlags(cmd).withNamespace(cmd).runE(func(client *api.Client, args []string) error {
		if len(args) == 1 {
			return showJob(cmd, client, list, args[0])
		}
		jobs, err := listJobs(cmd.Context(), client, list, "", list.limit())
		if err != nil {
			return err
		}
		defer list.noteCut(len(jobs.Entries), jobs.NextToken)
		switch {
		case *list.json:
			return printJSON(cmd, jobs.Entries)
		case len(jobs.Entries) == 0 && list.filter+list.user != "":
			note(cmd, "No job in the namespace meets the filter.")
			return nil
		case len(jobs.Entries) == 0:
			note(cmd, "No jobs. Submit one with `usher run` or `usher job run`, or look in every namespace with -namespace '*'.")
			return nil
		}
		return printJobs(cmd, jobs.Entries)
	})
	return cmd
}

func listJobs(ctx context.Context, client *api.Client, list *listFlags, prefix string, limit int) (*api.Page[api.ListedJob], error) {
	return fetch(ctx, func(ctx context.Context, options api.ListOptions) (*api.Page[api.ListedJob], error) {
		return client.Jobs(ctx, prefix, options)
	}, api.ListOptions{PerPage: limit, Filter: list.filter, User: list.user})
}

func printJobs(cmd *cobra.Command, jobs []api.ListedJob) error {
	slices.SortStableFunc(jobs, func(a, b api.ListedJob) int { return cmp.Compare(a.SubmitTime, b.SubmitTime) })
	table := terminal.NewTable("JOB", "NAMESPACE", ">PRIORITY", "STATUS", "SUBMITTED", "OWNER")
	for _, job := range jobs {
		status := listedStatus(job)
		table.Row(job.ID, job.Namespace, job.Priority, statusStyle(status).Of(status), terminal.Time(time.Unix(0, job.SubmitTime)), job.Owner)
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

// statusStyle colours the status or outcome of a job or an allocation.
func statusStyle(status string) terminal.Style {
	switch status {
	case "running":
		return terminal.Cyan
	case "succeeded", "complete":
		return terminal.Green
	case "failed", "timed-out", "lost":
		return terminal.Red
	case "stopped", "skipped", "held":
		return terminal.Yellow
	}
	return terminal.Plain
}
