package command

import (
	"fmt"
	"io"
	"os"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

// maxInput is above what any server takes. It keeps a wrong file from filling memory.
const maxInput = 16 << 20

func newJobDispatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dispatch JOB [PAYLOAD-FILE]",
		Short: "Queue a child of a parameterized job",
		Long:  `Prints the child's ID. A PAYLOAD-FILE of "-" is standard input.`,
		Example: `usher job dispatch -meta scene=12 render
echo '{"frame": 7}' | usher job dispatch -idempotency-token frame-7 -wait render -`,
		Args: arguments("JOB", "[PAYLOAD-FILE]"),
	}
	flags := addClientFlags(cmd).withNamespace(cmd)
	next := addSubmitFlags(cmd)
	var options nomad.DispatchOptions
	cmd.Flags().Var((*pairsFlag)(&options.Meta), "meta", "Set one of the job's meta keys, as `KEY=VALUE`; repeatable")
	cmd.Flags().IntVar(&options.Priority, "priority", 0, "The child's base priority, a `NUMBER` from 1 to 100 (default: the parent's)")
	cmd.Flags().StringVar(&options.IdPrefixTemplate, "id-prefix-template", "", "Put this `TEXT` in the child's ID")
	token := cmd.Flags().String("idempotency-token", "", "A second dispatch with the same `TOKEN` returns the first one's child")

	cmd.RunE = flags.runE(func(client *api.Client, args []string) error {
		err := atLeast(cmd, 1, "priority")
		if err == nil && len(args) == 2 {
			options.Payload, err = readInput(cmd, args[1])
		}
		if err != nil {
			return err
		}
		options.JobID = args[0]
		write := writing(cmd.Context())
		write.IdempotencyToken = *token
		response, _, err := client.Nomad().Jobs().DispatchOpts(&options, write)
		if err != nil {
			return err
		}
		return next.submitted(cmd, client, response.DispatchedJobID)
	})
	return cmd
}

// readInput reads a file, or standard input if path is "-".
func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	input := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, advise(err, "Check the path, or give - to read standard input.")
		}
		defer file.Close()
		input = file
	}
	data, err := io.ReadAll(io.LimitReader(input, maxInput+1))
	if err == nil && len(data) > maxInput {
		err = fmt.Errorf("%s is larger than %d MiB", inputName(path), maxInput>>20)
	}
	return data, advise(err, "Check that it is the file you meant.")
}

// inputName is what messages call the input at path.
func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}
