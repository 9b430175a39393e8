package job

import (
	"cmp"
	"os"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/jobspec"
)

func newJobRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Submit a jobspec, or update its job",
		Long: `FILE is a Nomad batch jobspec in HCL or JSON; "-" is standard input. Prints the job's ID, says where
it stands, and returns. A job that has to wait is no failure, so the exit code is 0 then too.`,
		Example: `usher job run train.nomad.hcl
usher job run -var epochs=20 -wait train.nomad.hcl
usher job run -output train.nomad.hcl > train.json`,
		Args: cmdline.Arguments("FILE"),
	}
	flags := remote.AddFlags(cmd).WithNamespace(cmd)
	spec := addJobspecFlags(cmd)
	next := addSubmitFlags(cmd)
	cmd.Flags().StringVar(&flags.Queue, "queue", "", "Submit to the queue `NAME`, whatever node_pool says")
	hold := cmd.Flags().Bool("hold", false, "Submit the job held, until usher job release")
	output := cmd.Flags().Bool("output", false, "Print the job as JSON, and submit nothing. Needs no server")
	checkIndex := cmd.Flags().Uint64("check-index", 0, "Submit only if the job is unchanged since this `INDEX`, which its status shows; with 0, only if it is new")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := spec.parse(cmd, args[0])
		if err != nil {
			return err
		}
		job := file.Job
		if flags.Queue != "" {
			job.NodePool = &flags.Queue
		}
		// The flag overrides the file, and the file the environment.
		if flags.Namespace = cmp.Or(flags.Namespace, remote.Value(job.Namespace)); flags.Namespace != "" {
			job.Namespace = &flags.Namespace
		}
		if *output {
			return printJob(cmd, job)
		}
		// The server checks too, but only here do faults have their lines.
		compiled, err := file.Compile()
		if err != nil {
			return err
		}
		if next.wait && (compiled.Spec.Periodic != nil || compiled.Spec.Parameterized != nil) {
			return exit.Usagef("job %q only launches others, so there is nothing to -wait for", compiled.ID)
		}
		return flags.RunE(func(client *api.Client, _ []string) error {
			request := &nomad.JobRegisterRequest{Job: job, EnforceIndex: cmd.Flags().Changed("check-index"), JobModifyIndex: *checkIndex}
			if _, err := register(cmd, client, request, *hold); err != nil {
				return err
			}
			return next.submitted(cmd, client, compiled.ID)
		})(cmd, args)
	}
	return cmd
}

// jobspecFlags supply a jobspec's variables.
type jobspecFlags struct{ jobspec.Options }

func addJobspecFlags(cmd *cobra.Command) *jobspecFlags {
	f := &jobspecFlags{jobspec.Options{AllowFiles: true, Environ: os.Environ()}}
	cmd.Flags().Var((*cmdline.PairsFlag)(&f.Vars), "var", "Set a variable, as `KEY=VALUE`; repeatable. Overrides -var-file and $NOMAD_VAR_key")
	cmd.Flags().StringArrayVar(&f.VarFiles, "var-file", nil, "Read variables from `FILE`; repeatable")
	// Nomad needs this to read JSON. Here the content decides.
	cmd.Flags().Bool("json", false, "")
	cmd.Flags().Lookup("json").Hidden = true
	return f
}

func (f *jobspecFlags) parse(cmd *cobra.Command, path string) (*jobspec.File, error) {
	data, err := fileio.Read(cmd, path)
	if err != nil {
		return nil, err
	}
	return jobspec.Parse(fileio.Name(path), data, f.Options)
}
