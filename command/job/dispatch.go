package job

import (
	"cmp"
	"net/url"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/command/internal/remote"
)

func newDispatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dispatch JOB [PAYLOAD-FILE]",
		Short: "Queue a child of a parameterized job, or a file of them",
		Long: `Prints the child's ID. A file named "-" is standard input.

With -batch, each row of a CSV or TSV file is a child, and the header names the meta keys. JSON lines
and a JSON array work too. All of the file is checked before any of it is sent, and -meta, -priority
and -id-prefix-template fill in what a row leaves out. The exit code is 0 if every job is in, 1 if
nothing was sent, and 2 if some are not in. To finish a batch, run it again with the
-idempotency-token that it printed: no job is doubled.`,
		Example: `usher job dispatch -meta scene=12 render
echo '{"frame": 7}' | usher job dispatch -idempotency-token frame-7 -wait render -
usher job dispatch -batch frames.csv render > ids.txt`,
		Args: cmdline.Arguments("JOB", "[PAYLOAD-FILE]"),
	}
	flags := remote.AddFlags(cmd).WithNamespace(cmd)
	next := addSubmitFlags(cmd)
	var asked api.Dispatch
	cmd.Flags().Var((*cmdline.PairsFlag)(&asked.Meta), "meta", "Set one of the job's meta keys, as `KEY=VALUE`; repeatable")
	cmd.Flags().IntVar(&asked.Priority, "priority", 0, "The child's base priority, a `NUMBER` from 1 to 100 (default: the parent's)")
	cmd.Flags().StringVar(&asked.IdPrefixTemplate, "id-prefix-template", "", "Put this `TEXT` in the child's ID")
	token := cmd.Flags().String("idempotency-token", "", "A second dispatch with the same `TOKEN` returns the first one's child, or for a batch each child")
	many := addBatchFlags(cmd)

	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		err := cmp.Or(cmdline.AtLeast(cmd, 1, "priority"), many.check(args))
		if err == nil && cmd.Flags().Changed("batch") {
			return many.dispatch(client, args[0], asked, *token, next.wait)
		}
		if err == nil && len(args) == 2 {
			asked.Payload, err = fileio.Read(cmd, args[1])
		}
		if err != nil {
			return err
		}
		request := nomad.JobDispatchRequest{JobID: args[0], Meta: asked.Meta, Payload: asked.Payload, Priority: asked.Priority, IdPrefixTemplate: asked.IdPrefixTemplate}
		write := remote.Writing(cmd.Context())
		write.IdempotencyToken = *token
		// Nomad's own type for the answer has no warnings.
		var response struct{ DispatchedJobID, Warnings string }
		if _, err := client.Nomad().Raw().Write("/v1/job/"+url.PathEscape(args[0])+"/dispatch", request, &response, write); err != nil {
			return err
		}
		console.WarnEach(cmd, strings.Split(response.Warnings, "\n"))
		return next.submitted(cmd, client, response.DispatchedJobID)
	})
	return cmd
}
