package agent

import (
	"errors"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/internal/lib/terminal"
)

func NewConfigCommand() *cobra.Command {
	return cmdline.Group("config", "Check a server's config", newConfigValidateCommand())
}

func newConfigValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check config files, without a server",
		Long: `Reads the files and directories as "usher agent" would, and launches each plugin to check its own
block. It also warns of a queue that can starve a job, that has nothing to backfill by, or
whose permitted priorities outweigh its usage weight. Warnings leave the exit code at 0.`,
		Example: "usher config validate /etc/usher/usher.hcl",
		Args:    cmdline.Arguments("FILE..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := config.Load(args...)
			if err != nil {
				return err
			}
			host := pluginhost.New(agent.PluginOptions(settings))
			defer host.Close()

			faults := securityFaults(cmd, settings)
			for _, queue := range settings.Queues {
				faults = append(faults, leader.CheckPlugins(cmd.Context(), host, queue)...)
				console.WarnEach(cmd, config.Warnings(queue))
			}
			if len(faults) > 0 {
				return errors.Join(faults...)
			}
			queues := terminal.Count(len(settings.Queues), "queue")
			if len(settings.Queues) == 0 {
				queues = "the default queue"
			}
			console.Say(cmd, "The config in %s is valid, with %s.", strings.Join(args, ", "), queues)
			return nil
		},
	}
}

func securityFaults(cmd *cobra.Command, settings *config.Config) (faults []error) {
	address := net.ParseIP(settings.BindAddr)
	if err := settings.CheckExposure(address); err != nil && address != nil {
		faults = append(faults, err)
	} else if err != nil && !strings.EqualFold(settings.BindAddr, "localhost") {
		// What a name stands for depends on the machine that looks it up.
		console.Warn(cmd.ErrOrStderr(), "the server will not start if "+err.Error())
	}
	if settings.TLS.Enabled() {
		if _, err := pki.Load(settings.TLS); err != nil {
			faults = append(faults, err)
		}
	}
	return faults
}
