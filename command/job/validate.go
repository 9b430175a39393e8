package job

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
)

func newValidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a jobspec, without a server",
		Long: `Reports every fault with its line. Whether a queue's allocator can run the job's drivers and features
is checked at submission.`,
		Example: `usher job validate train.nomad.hcl
usher job validate -var-file prod.hcl train.nomad.hcl`,
		Args: cmdline.Arguments("FILE"),
	}
	spec := addJobspecFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := spec.parse(cmd, args[0])
		if err != nil {
			return err
		}
		compiled, err := file.Compile()
		if err != nil {
			return err
		}
		console.WarnEach(cmd, compiled.Warnings)
		console.Say(cmd, "Job %s is valid.", compiled.ID)
		return nil
	}
	return cmd
}
