package queue

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/scoretable"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/terminal"
)

func newApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Create or reconfigure queues, live",
		Long: `Applies the queue blocks of FILE, which may be a server's whole config; "-" is standard input.
Waiting jobs keep their age. A config that is refused leaves the old one running.
A file that "usher queue show" printed is refused once someone else has changed the queue.`,
		Example: `usher queue apply -dry-run queue.hcl
usher queue apply queue.hcl`,
		Args: cmdline.Arguments("FILE"),
	}
	var request api.ApplyRequest
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "Change nothing, and show which settings would change, how tenants and waiting jobs would move, and what would be preempted")
	cmd.Flags().BoolVar(&request.Force, "force", false, "Apply even if a server has yet to install one of the plugins")
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		data, err := fileio.Read(cmd, args[0])
		if err != nil {
			return err
		}
		// JSON carries only UTF-8, so a file in another encoding is converted here.
		text, err := hcltext.Clean(data)
		if err != nil {
			return fmt.Errorf("%s: %w", fileio.Name(args[0]), err)
		}
		request.HCL, request.File = string(text), fileio.Name(args[0])
		result, err := client.ApplyQueues(cmd.Context(), request)
		if err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, result)
		}
		console.WarnEach(cmd, result.Warnings)
		for _, queue := range result.Queues {
			if err := printApplied(cmd, queue, request.DryRun); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func printApplied(cmd *cobra.Command, q api.AppliedQueue, dryRun bool) error {
	switch {
	case q.Unchanged:
		console.Say(cmd, "Queue %s is unchanged, at version %d.", q.Name, q.Version)
	case q.Created && dryRun:
		console.Say(cmd, "Queue %s would be created.", q.Name)
	case q.Created:
		console.Say(cmd, "Created queue %s.", q.Name)
	case !dryRun:
		console.Say(cmd, "Queue %s is now at version %d.", q.Name, q.Version)
	default:
		console.Say(cmd, "Queue %s would change, and %s of %s would move.", q.Name, terminal.Number(q.Moved), terminal.Count(q.Compared, "waiting job"))
	}
	for _, change := range q.Changes {
		console.Say(cmd, "  %s", change)
	}
	if err := cmp.Or(printTenantMoves(cmd, q), printEvictions(cmd, q)); err != nil {
		return err
	}
	if len(q.Moves) == 0 {
		return nil
	}
	table := terminal.NewTable("JOB", "TENANT", ">POS NOW", ">POS AFTER", "MOVE", ">SCORE NOW", ">SCORE AFTER")
	for _, m := range q.Moves {
		move := terminal.Green.Of(fmt.Sprintf("up %d", m.From-m.To))
		if m.To > m.From {
			move = terminal.Red.Of(fmt.Sprintf("down %d", m.To-m.From))
		}
		table.Row(m.ID, m.Tenant, m.From, m.To, move, scoretable.Points(m.FromPriority), scoretable.Points(m.ToPriority))
	}
	console.Say(cmd, "")
	err := table.Print(cmd.OutOrStdout())
	if more := q.Moved - len(q.Moves); more > 0 {
		console.Say(cmd, "... and %s more.", terminal.Number(more))
	}
	return err
}

func printTenantMoves(cmd *cobra.Command, q api.AppliedQueue) error {
	if len(q.TenantMoves) == 0 {
		return nil
	}
	table := terminal.NewTable("TENANT", "CHANGE", "PATH NOW", "PATH AFTER", ">QUEUED", ">RUNNING")
	for _, m := range q.TenantMoves {
		table.Row(m.Name, m.Change, strings.Join(m.From, " > "), strings.Join(m.To, " > "), m.Queued, m.Running)
	}
	console.Say(cmd, "")
	err := table.Print(cmd.OutOrStdout())
	if more := q.TenantsMoved - len(q.TenantMoves); more > 0 {
		console.Say(cmd, "... and %s more.", terminal.Number(more))
	}
	return err
}

func printEvictions(cmd *cobra.Command, q api.AppliedQueue) error {
	if q.Evicted == 0 {
		return nil
	}
	console.Say(cmd, "\nIt would preempt %s, at once or as min_runtime allows, if nothing else changed:", terminal.Count(q.Evicted, "task"))
	table := terminal.NewTable("JOB", "TASK", "TENANT", "NODE", ">RAN", "FOR", "RULE")
	for _, task := range q.Evictions {
		table.Row(task.JobID, fmt.Sprintf("%s[%d]", task.Group, task.Index), task.Tenant, task.NodeName, terminal.Duration(task.RanFor), task.Preemption.JobID, string(task.Preemption.Rule))
	}
	err := table.Print(cmd.OutOrStdout())
	if more := q.Evicted - len(q.Evictions); more > 0 {
		console.Say(cmd, "... and %s more.", terminal.Number(more))
	}
	return err
}
