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
your environment; "usher submit" is for a script that needs both.

With -wait, the output of a single task takes the place of the ID.`,
		Example: `usher run -wait -- echo hello
usher run -gpus 2 -gpu-model a100 -cores 8 -memory 64G -- ./train.sh
usher run -each-line files.txt -work-dir . -- gzip {}

# A sweep of 100 tasks, and a job that follows it
sweep=$(usher run -array 1-100%10 -time-limit 10m -- sh -c 'echo $USHER_INDEX')
usher run -after "$sweep" -memory 4G -work-dir . -- python3 report.py

usher run -name nightly -cron "30 2 * * *" -time-zone Europe/Berlin -- /opt/etl/load`,
		Args:        cmdline.Arguments("COMMAND..."),
		Annotations: map[string]string{cmdline.TakesCommandLine: "true"},
	}
	a := newAdhoc(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.check(cmd); err != nil {
			return err
		}
		job, err := a.shape.commandJob(cmd, args)
		if err != nil {
			return err
		}
		return a.send(cmd, job)
	}
	return cmd
}

// adhoc is what `usher run` and `usher submit` share: their flags, and sending the job.
type adhoc struct {
	server                 *remote.Flags
	next                   *submitFlags
	shape                  *runFlags
	tenant                 string
	hold, output, isScript bool
}

func newAdhoc(cmd *cobra.Command, isScript bool) *adhoc {
	a := &adhoc{server: remote.AddFlags(cmd).WithNamespace(cmd).WithQueue(cmd), next: addSubmitFlags(cmd), shape: addRunFlags(cmd, isScript), isScript: isScript}
	cmd.Flags().StringVar(&a.tenant, "tenant", "", "Charge the job to the tenant `NAME`, however the queue tells tenants apart")
	cmd.Flags().BoolVar(&a.hold, "hold", false, "Submit the job held, until usher job release")
	cmd.Flags().BoolVar(&a.output, "output", false, "Print the job as JSON, and submit nothing")
	return a
}

func (a *adhoc) check(cmd *cobra.Command) error {
	return errors.Join(a.shape.check(cmd), cmdline.Exclusive(cmd, "wait", "cron", "output"))
}

func (a *adhoc) send(cmd *cobra.Command, job *nomad.Job) error {
	flags, shape := a.server, a.shape
	if flags.Queue != "" {
		job.NodePool = &flags.Queue
	}
	if a.tenant != "" {
		if err := assignTenant(cmd.Context(), flags, job, a.tenant); err != nil {
			return err
		}
	}
	if flags.Namespace != "" {
		job.Namespace = &flags.Namespace
	}
	if a.output {
		return printJob(cmd, job)
	}
	return flags.RunE(func(client *api.Client, _ []string) (err error) {
		request := &nomad.JobRegisterRequest{Job: job, EnforceIndex: true}
		if *job.ID == shape.name {
			if request.JobModifyIndex, err = claimName(cmd.Context(), client, shape.name); err != nil {
				return err
			}
		}
		submitted, err := register(cmd, client, request, a.hold)
		if err != nil {
			return err
		}
		if a.next.wait && !a.isScript && !shape.tasks.isArray() && shape.streams.toLog() {
			return attach(cmd, client, *job.ID, submitted)
		}
		return a.next.submitted(cmd, client, *job.ID)
	})(cmd, nil)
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
