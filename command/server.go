package command

import (
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

func newServerCommand() *cobra.Command {
	return group("server", "See the cluster's servers", newServerMembersCommand())
}

func newServerMembersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "members",
		Short:   "List the servers, and say which leads and which answer",
		Long:    "The list is one server's own view, so it works without a quorum. FORMAT is the newest data format that a server reads.",
		Example: "usher server members",
		Args:    arguments(),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = addClientFlags(cmd).runE(func(client *api.Client, _ []string) error {
		list, err := client.Nomad().Agent().Members()
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(cmd, list.Members)
		}
		table, led := terminal.NewTable("NAME", "STATUS", "ROLE", "RAFT", "HTTP", "VERSION", ">FORMAT"), false
		for _, m := range list.Members {
			status := terminal.Red.Of(m.Status)
			if m.Status == "alive" {
				status = terminal.Green.Of(m.Status)
			}
			leads := m.Tags["leader"] == "true"
			led = led || leads
			table.Row(m.Name, status, role(leads, m.Tags["voter"] == "true"),
				net.JoinHostPort(m.Addr, strconv.Itoa(int(m.Port))), m.Tags["http_addr"], m.Tags["build"], m.Tags["format"])
		}
		err = table.Print(cmd.OutOrStdout())
		if !led {
			note(cmd, "Server %s knows of no leader. Writes need more than half of the voters to be running and in touch.", list.ServerName)
		}
		return err
	})
	return cmd
}

func role(leader, voter bool) string {
	switch {
	case leader:
		return "leader"
	case voter:
		return "follower"
	}
	return "non-voter"
}
