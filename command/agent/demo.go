package agent

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/internal/cli/demo"
)

func NewDemoCommand() *cobra.Command {
	var dashboard bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch two departments share a machine, without weights and with them",
		Long: `Starts a server of its own on free ports, runs real processes through it for about 15 seconds, and
cleans up. It needs no set-up.

With -ui it keeps a busy queue running until Ctrl-C, and prints the address of its dashboard.`,
		Example: "usher demo\nusher demo -ui",
		Args:    cmdline.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := cmdline.Interruptible(cmd)
			defer stop()
			// A closed terminal or pipe must not skip the cleaning up either.
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			defer stop()
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			if dashboard {
				return demo.RunDashboard(ctx, cmd.OutOrStdout())
			}
			return demo.Run(ctx, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&dashboard, "ui", false, "Keep a busy queue running, to look at in the dashboard")
	return cmd
}
