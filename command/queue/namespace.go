package queue

import (
	"cmp"
	"net/url"
	"slices"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func NewNamespaceCommand() *cobra.Command {
	return cmdline.Group("namespace", "Manage namespaces, which by default are the tenants",
		newNamespaceListCommand(),
		newNamespaceApplyCommand(),
		newNamespaceDeleteCommand(),
	)
}

func newNamespaceListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the namespaces",
		Example: "usher namespace list",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		namespaces, _, err := client.Nomad().Namespaces().List(remote.Reading(cmd.Context()))
		if err != nil {
			return err
		}
		slices.SortFunc(namespaces, func(a, b *nomad.Namespace) int { return cmp.Compare(a.Name, b.Name) })
		if *asJSON {
			return console.PrintJSON(cmd, namespaces)
		}
		table := terminal.NewTable("NAMESPACE", "DESCRIPTION")
		for _, namespace := range namespaces {
			table.Row(namespace.Name, namespace.Description)
		}
		return table.Print(cmd.OutOrStdout())
	})
	return cmd
}

func newNamespaceApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "apply NAME",
		Short:   "Create a namespace, or change its description",
		Example: `usher namespace apply -description "The research department" research`,
		Args:    cmdline.Arguments("NAME"),
	}
	description := cmd.Flags().String("description", "", "The `TEXT` that the list shows")
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		namespaces, done := client.Nomad().Namespaces(), "Updated"
		namespace, _, err := namespaces.Info(url.PathEscape(args[0]), remote.Reading(cmd.Context()))
		if api.IsNotFound(err) {
			namespace, done = &nomad.Namespace{Name: args[0]}, "Created"
		} else if err != nil {
			return err
		}
		if cmd.Flags().Changed("description") {
			namespace.Description = *description
		}
		if _, err := namespaces.Register(namespace, remote.Writing(cmd.Context())); err != nil {
			return err
		}
		console.Say(cmd, "%s namespace %s.", done, args[0])
		return nil
	})
	return cmd
}

func newNamespaceDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a namespace that has no unfinished jobs",
		Example: "usher namespace delete research",
		Args:    cmdline.Arguments("NAME"),
	}
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		// Nomad's client puts the name in the path as it is.
		if _, err := client.Nomad().Namespaces().Delete(url.PathEscape(args[0]), remote.Writing(cmd.Context())); err != nil {
			return err
		}
		console.Say(cmd, "Deleted namespace %s.", args[0])
		return nil
	})
	return cmd
}
