package job

import (
	"context"
	"errors"
	"fmt"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/agent/config"
)

func NewRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Queue a command, without a jobspec",
		Long: `Prints the job's ID. The arguments reach the process as they are, with no shell between, and a
bare name is looked up on the task's PATH. The task starts in a directory of its own, with none of
your environment; $NOMAD_ALLOC_INDEX tells the tasks of a -count apart.

With -wait, the output of a single task takes the place of the ID.`,
		Example: `usher run -wait -- echo hello
usher run -gpus 2 -gpu-model a100 -cores 8 -memory 64G -- ./train.sh

# A sweep of 100 tasks, and a job that follows it
sweep=$(usher run -count 100 -time-limit 10m -- sh -c 'echo $NOMAD_ALLOC_INDEX')
usher run -after "$sweep" -memory 4G -work-dir . -- python3 report.py

usher run -name nightly -cron "30 2 * * *" -time-zone Europe/Berlin -- /opt/etl/load`,
		Args:        cmdline.Arguments("COMMAND..."),
		Annotations: map[string]string{cmdline.TakesCommandLine: "true"},
	}
	flags := remote.AddFlags(cmd).WithNamespace(cmd).WithQueue(cmd)
	next := addSubmitFlags(cmd)
	shape := addRunFlags(cmd)
	tenant := cmd.Flags().String("tenant", "", "Charge the job to the tenant `NAME`, however the queue tells tenants apart")
	hold := cmd.Flags().Bool("hold", false, "Submit the job held, until usher job release")
	output := cmd.Flags().Bool("output", false, "Print the job as JSON, and submit nothing")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := errors.Join(shape.check(cmd), cmdline.Exclusive(cmd, "wait", "cron", "output")); err != nil {
			return err
		}
		job, err := shape.job(args)
		if err != nil {
			return err
		}
		if flags.Queue != "" {
			job.NodePool = &flags.Queue
		}
		if *tenant != "" {
			if err := assignTenant(cmd.Context(), flags, job, *tenant); err != nil {
				return err
			}
		}
		if flags.Namespace != "" {
			job.Namespace = &flags.Namespace
		}
		if *output {
			return printJob(cmd, job)
		}
		return flags.RunE(func(client *api.Client, _ []string) error {
			request := &nomad.JobRegisterRequest{Job: job, EnforceIndex: true}
			if shape.name != "" {
				if request.JobModifyIndex, err = claimName(cmd.Context(), client, shape.name); err != nil {
					return err
				}
			}
			submitted, err := register(cmd, client, request, *hold)
			if err != nil {
				return err
			}
			if next.wait && shape.count == 1 {
				return attach(cmd, client, *job.ID, submitted)
			}
			return next.submitted(cmd, client, *job.ID)
		})(cmd, args)
	}
	return cmd
}

func printJob(cmd *cobra.Command, job *nomad.Job) error {
	return console.PrintJSON(cmd, struct{ Job *nomad.Job }{job})
}

// assignTenant puts the tenant's name where the job's queue looks for it.
func assignTenant(ctx context.Context, flags *remote.Flags, job *nomad.Job, tenant string) error {
	client, err := api.NewClient(flags.Config())
	if err != nil {
		return err
	}
	defer client.Close()
	queue, err := client.Queue(ctx, flags.Queue)
	if err != nil {
		return err
	}
	parsed, err := config.ParseQueues(queue.Name, []byte(queue.HCL))
	switch {
	case err != nil:
		return exit.Advise(err, "The server may be newer than this usher. Give the tenant with -meta or -namespace.")
	case parsed[0].TenantOwnerKey != 0:
		return exit.Usagef("the tenants of queue %q follow from who submits: leave out -tenant", queue.Name)
	case parsed[0].TenantMetaKey != "":
		job.SetMeta(parsed[0].TenantMetaKey, tenant)
	case flags.Namespace != "" && flags.Namespace != tenant:
		return exit.Usagef("the tenants of queue %q are namespaces, so -tenant and -namespace cannot differ", queue.Name)
	default:
		flags.Namespace = tenant
	}
	return nil
}

// claimName returns the index that a job called name must replace: 0 if there
// is none. It refuses to replace one that has not ended.
func claimName(ctx context.Context, client *api.Client, name string) (uint64, error) {
	job, _, err := client.Nomad().Jobs().Info(name, remote.Reading(ctx))
	switch {
	case api.IsNotFound(err):
		return 0, nil
	case err != nil:
		return 0, err
	case remote.Value(job.Status) != "dead":
		// The server's refusal names the owner.
		if e, err := client.Explain(ctx, name); err == nil && e.Private {
			return 0, nil
		}
		return 0, exit.Advise(fmt.Errorf("a job named %q exists and has not ended", name),
			"Choose another -name, or first run %s.", console.JobCommandLine("stop", remote.Value(job.Namespace), name))
	}
	return remote.Value(job.JobModifyIndex), nil
}
