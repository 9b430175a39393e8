package plugin

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the plugins that each server runs and has",
		Example: "usher plugin status",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		servers, err := client.Plugins(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, servers)
		}
		if err := printRunningPlugins(cmd, servers); err != nil {
			return err
		}
		if err := printSetAside(cmd, servers); err != nil {
			return err
		}
		return printInstalledPlugins(cmd, servers)
	})
	return cmd
}

var pluginHealthStyles = map[string]terminal.Style{"healthy": terminal.Green, "degraded": terminal.Yellow, "down": terminal.Red}

func printRunningPlugins(cmd *cobra.Command, servers []api.ServerPlugins) error {
	table := terminal.NewTable("SERVER", "QUEUE", "KIND", "NAME", "VERSION", "HEALTH", ">RESTARTS", ">LATENCY", "LAST ERROR")
	for _, server := range servers {
		if server.Error != "" {
			table.Row(server.Server, "", "", "", "", terminal.Red.Of("unreachable"), "", "", server.Error)
		}
		for _, p := range server.Running {
			name, latency, fault := p.Name, "", ""
			if p.Plugin != p.Name {
				name += " (" + p.Plugin + ")"
			}
			if p.Calls > 0 {
				latency = fmt.Sprintf("%.1fms", p.Latency.Seconds()*1000)
			}
			if p.LastError != "" {
				fault = terminal.Duration(max(time.Since(p.LastErrorAt), 0)) + " ago: " + p.LastError
			}
			table.Row(server.Server, p.Queue, p.Kind, name, p.Version, pluginHealthStyles[p.Health].Of(p.Health), p.Restarts, latency, fault)
		}
	}
	return table.Print(cmd.OutOrStdout())
}

// printSetAside names the jobs and tenants that a weight cannot get past.
func printSetAside(cmd *cobra.Command, servers []api.ServerPlugins) error {
	table, rows := terminal.NewTable("QUEUE", "WEIGHT", "SET ASIDE", "NAMESPACE", "CAUSE"), 0
	for _, server := range servers {
		for _, p := range server.Running {
			for _, s := range p.SetAside {
				subject := "job " + s.JobID
				if s.JobID == "" {
					subject = "tenant " + s.Tenant
				}
				table.Row(p.Queue, p.Name, subject, s.Namespace, s.Error)
				rows++
			}
		}
	}
	if rows == 0 {
		return nil
	}
	console.Say(cmd, "")
	return table.Print(cmd.OutOrStdout())
}

// printInstalledPlugins shows each server's plugin_dir, which is what it would run as the leader.
func printInstalledPlugins(cmd *cobra.Command, servers []api.ServerPlugins) error {
	table, rows := terminal.NewTable("SERVER", "KIND", "INSTALLED", "PATH", "PROBLEM"), 0
	for _, server := range servers {
		for _, p := range server.Installed {
			if p.Path != "" || p.Problem != "" {
				table.Row(server.Server, p.Kind, p.Name, p.Path, p.Problem)
				rows++
			}
		}
	}
	if rows == 0 {
		return nil
	}
	console.Say(cmd, "")
	return table.Print(cmd.OutOrStdout())
}
