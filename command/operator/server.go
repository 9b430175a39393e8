package operator

import (
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func NewServerCommand() *cobra.Command {
	return cmdline.Group("server", "See the cluster's servers", newServerMembersCommand())
}

func newServerMembersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "members",
		Short:   "List the servers, and say which leads and which answer",
		Long:    "The list is one server's own view, so it works without a quorum. FORMAT is the newest data format that a server reads.",
		Example: "usher server members",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		list, err := client.Nomad().Agent().Members()
		if err != nil {
			return err
		} else if *asJSON {
			return console.PrintJSON(cmd, list.Members)
		}
		table, led := terminal.NewTable("NAME", "STATUS", "ROLE", "RAFT", "HTTP", "VERSION", ">FORMAT"), false
		for _, m := range list.Members {
			status := terminal.Red.Of(m.Status)
			if m.Status == "alive" {
				status = terminal.Green.Of(m.Status)
			}
			leads := m.Tags["leader"] == "true"
			led = led || leads
			table.Row(m.Name, status, console.Role(leads, m.Tags["voter"] == "true"),
				net.JoinHostPort(m.Addr, strconv.Itoa(int(m.Port))), m.Tags["http_addr"], m.Tags["build"], m.Tags["format"])
		}
		err = table.Print(cmd.OutOrStdout())
		if !led {
			console.Note(cmd, "Server %s knows of no leader. Writes need more than half of the voters to be running and in touch.", list.ServerName)
		}
		return err
	})
	return cmd
}
