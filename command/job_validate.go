package command

import "github.com/spf13/cobra"

func newJobValidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a jobspec, without a server",
		Long: `Reports every fault with its line. Whether a queue's allocator can run the job's drivers and features
is checked at submission.`,
		Example: `usher job validate train.nomad.hcl
usher job validate -var-file prod.hcl train.nomad.hcl`,
		Args: arguments("FILE"),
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
		warnEach(cmd, compiled.Warnings)
		say(cmd, "Job %s is valid.", compiled.ID)
		return nil
	}
	return cmd
}
