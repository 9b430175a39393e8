package command

import (
	"cmp"
	"context"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/terminal"
)

func newJobStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [JOB]",
		Short: "List jobs, or show one",
		Long:  "Here and in explain, logs and wait, the start of an ID will do if only one job has it.",
		Example: `usher job status
usher job status train
usher job status -namespace '*' -filter 'Status == "running"'`,
		Args: arguments("[JOB]"),
	}
	list := addListFlags(cmd, `Status == "running"`)
	cmd.RunE = addClientFlags(cmd).withNamespace(cmd).runE(func(client *api.Client, args []string) error {
		if len(args) == 1 {
			return showJob(cmd, client, list, args[0])
		}
		jobs, err := listJobs(cmd.Context(), client, list, "")
		if err != nil {
			return err
		}
		defer list.noteCut(len(jobs.Entries), jobs.NextToken)
		switch {
		case *list.json:
			return printJSON(cmd, jobs.Entries)
		case len(jobs.Entries) == 0 && list.filter != "":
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

func listJobs(ctx context.Context, client *api.Client, list *listFlags, prefix string) (*api.Page[*nomad.JobListStub], error) {
	return fetch(ctx, func(ctx context.Context, options api.ListOptions) (*api.Page[*nomad.JobListStub], error) {
		query := reading(ctx)
		query.Prefix, query.Filter, query.PerPage, query.NextToken = prefix, list.filter, int32(options.PerPage), options.NextToken
		jobs, meta, err := client.Nomad().Jobs().List(query)
		return &api.Page[*nomad.JobListStub]{Entries: jobs, NextToken: value(meta).NextToken}, err
	}, api.ListOptions{PerPage: list.limit()})
}

func printJobs(cmd *cobra.Command, jobs []*nomad.JobListStub) error {
	slices.SortStableFunc(jobs, func(a, b *nomad.JobListStub) int { return cmp.Compare(a.SubmitTime, b.SubmitTime) })
	table := terminal.NewTable("JOB", "NAMESPACE", ">PRIORITY", "STATUS", "SUBMITTED")
	for _, job := range jobs {
		status := listedStatus(job)
		table.Row(job.ID, job.Namespace, job.Priority, statusStyle(status).Of(status), terminal.Time(time.Unix(0, job.SubmitTime)))
	}
	return table.Print(cmd.OutOrStdout())
}

func listedStatus(job *nomad.JobListStub) string {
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
