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
	var dashboard, gpus bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch two departments share a machine, without weights and with them",
		Long: `Starts a server of its own on free ports, runs real processes through it for about 15 seconds, and
cleans up. It needs no set-up.

With -gpus they compete for pretend GPUs, first free of charge and then charged for.
With -ui it keeps a busy queue running until Ctrl-C, and prints the address of its dashboard.`,
		Example: "usher demo\nusher demo -gpus\nusher demo -ui",
		Args:    cmdline.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmdline.Exclusive(cmd, "ui", "gpus"); err != nil {
				return err
			}
			ctx, stop := cmdline.Interruptible(cmd)
			defer stop()
			// A closed terminal or pipe must not skip the cleaning up either.
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			defer stop()
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			if dashboard {
				return demo.RunDashboard(ctx, cmd.OutOrStdout())
			} else if gpus {
				return demo.Run(ctx, cmd.OutOrStdout(), demo.GPUs)
			}
			return demo.Run(ctx, cmd.OutOrStdout(), demo.Weights)
		},
	}
	cmd.Flags().BoolVar(&dashboard, "ui", false, "Keep a busy queue running, to look at in the dashboard")
	cmd.Flags().BoolVar(&gpus, "gpus", false, "Tell the story of four GPUs, which needs none")
	return cmd
}
