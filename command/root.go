// Package command assembles usher's command line. The commands are in the
// packages beneath it, a file each, and what they share is in internal.
package command

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/agent"
	"github.com/usher/usher/command/completion"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/job"
	"github.com/usher/usher/command/node"
	"github.com/usher/usher/command/operator"
	"github.com/usher/usher/command/plugin"
	"github.com/usher/usher/command/queue"
	"github.com/usher/usher/command/report"
	"github.com/usher/usher/command/simulate"
)

// Main runs the command that args name and returns the process's exit code.
func Main(args []string) int {
	stdout := &console.WatchedFile{File: os.Stdout}
	code := execute(context.Background(), args, os.Stdin, stdout, os.Stderr)
	if lost := stdout.Failure.Load(); lost != nil && code == 0 {
		console.PrintError(os.Stderr, (*lost).Error()+"\nThe command did its work, but what it printed is lost. Check what it did before you repeat it.")
		return 1
	}
	return code
}

func newRootCommand() *cobra.Command {
	root := cmdline.Group("usher", "A batch queue that decides which job runs next, and says why",
		agent.NewDemoCommand(),
		agent.NewCommand(),
		job.NewRunCommand(),
		job.NewSubmitCommand(),
		job.NewCommand(),
		queue.NewCommand(),
		node.NewCommand(),
		report.NewCommand(),
		simulate.NewCommand(),
		simulate.NewTuneCommand(),
		queue.NewNamespaceCommand(),
		operator.NewACLCommand(),
		agent.NewConfigCommand(),
		plugin.NewCommand(),
		simulate.NewYarnsimCommand(),
		operator.NewServerCommand(),
		operator.NewCommand(),
		operator.NewTLSCommand(),
		newVersionCommand(),
	)
	root.Example = `usher demo
usher agent -dev
usher run -wait -- echo hello
usher queue jobs`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(completion.NewCommand())
	root.SetHelpCommand(cmdline.NewHelpCommand())
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { cmdline.WriteHelp(cmd.OutOrStdout(), cmd) })
	root.SetFlagErrorFunc(cmdline.FlagError)
	return root
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if completion.IsRequest(args) {
		return completion.Answer(ctx, root, args)
	}
	root.SetArgs(cmdline.DoubleDashes(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	return exit.Report(stderr, cmd, err)
}
