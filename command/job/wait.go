package job

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait JOB...",
		Short: "Wait for jobs to end, and exit with their result",
		Long: `The exit code is 0 if every job succeeded. Otherwise it is that of the first job named that did not:
its task's exit code, 124 if it ran past its time limit, or 1 if it was stopped or never ran.
The wait survives a restart of the server.`,
		Example: `usher job wait train
usher job wait -timeout 1h extract transform && echo done`,
		Args: cmdline.Arguments("JOB..."),
	}
	flags := remote.AddFlags(cmd).WithNamespace(cmd)
	var timeout cmdline.DurationFlag
	cmd.Flags().Var(&timeout, "timeout", "Give up after this `DURATION`, with exit code 1. The jobs go on")
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if timeout > 0 {
			ctx, cancel := context.WithTimeout(cmd.Context(), time.Duration(timeout))
			defer cancel()
			cmd.SetContext(ctx)
		}
		err := waitForJobs(cmd, client, args)
		if err != nil && cmd.Context().Err() != nil {
			return exit.Advise(fmt.Errorf("gave up waiting after %s", &timeout), "Nothing was stopped. `usher job explain JOB` says where a job stands.")
		}
		return err
	})
	return cmd
}

// waitForJobs reports each job's end, and returns the exit code of the first that did not succeed.
func waitForJobs(cmd *cobra.Command, client *api.Client, ids []string) error {
	// A mistyped ID should not wait for the jobs before it.
	jobs := make([]*api.JobResult, len(ids))
	for i, id := range ids {
		var err error
		if jobs[i], err = findJob(cmd.Context(), client, id); err != nil {
			return err
		}
		if jobs[i].Parent && jobs[i].Outcome == "" {
			return parentError(jobs[i])
		}
	}
	var failure error
	for _, job := range jobs {
		result, err := remote.Persist(cmd, func() (*api.JobResult, error) { return client.Wait(cmd.Context(), job.ID) })
		if err != nil {
			return err
		}
		console.Note(cmd, "%s %s", result.ID, sentence(describeResult(result)))
		if result.Batch != nil && result.Outcome != api.Succeeded {
			noteRetry(cmd, result)
		} else if len(jobs) <= briefRows {
			noteOutcomes(cmd, client, result)
		}
		failure = cmp.Or(failure, exitFor(result))
	}
	return failure
}

func parentError(job *api.JobResult) error {
	return exit.Advise(fmt.Errorf("job %q only launches others, and never runs itself", job.ID),
		"Name one of its children, which %s lists.", console.JobCommandLine("status", job.Namespace, job.ID))
}

// describeResult completes a sentence that starts with the job's name.
func describeResult(result *api.JobResult) string {
	text := map[api.Outcome]string{api.TimedOut: "timed out", api.Stopped: "was stopped", api.Skipped: "was skipped"}[result.Outcome]
	text = cmp.Or(text, string(result.Outcome))
	if result.Message != "" {
		return text + ": " + result.Message
	}
	if result.ExitCode != 0 {
		return fmt.Sprintf("%s with exit code %d", text, result.ExitCode)
	}
	return text
}

func exitFor(result *api.JobResult) error {
	switch {
	case result.Outcome == api.Succeeded:
		return nil
	case result.Outcome == api.TimedOut:
		return exit.Code(exit.TimedOut)
	case result.Outcome == api.Failed && result.ExitCode > 0 && result.ExitCode < 256:
		return exit.Code(result.ExitCode)
	}
	return exit.Code(1)
}
