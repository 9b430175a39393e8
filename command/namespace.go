package command

import (
	"cmp"
	"net/url"
	"slices"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

func newNamespaceCommand() *cobra.Command {
	return group("namespace", "Manage namespaces, which by default are the tenants",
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
		Args:    arguments(),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = addClientFlags(cmd).runE(func(client *api.Client, _ []string) error {
		namespaces, _, err := client.Nomad().Namespaces().List(reading(cmd.Context()))
		if err != nil {
			return err
		}
		slices.SortFunc(namespaces, func(a, b *nomad.Namespace) int { return cmp.Compare(a.Name, b.Name) })
		if *asJSON {
			return printJSON(cmd, namespaces)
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
		Args:    arguments("NAME"),
	}
	description := cmd.Flags().String("description", "", "The `TEXT` that the list shows")
	cmd.RunE = addClientFlags(cmd).runE(func(client *api.Client, args []string) error {
		namespaces, done := client.Nomad().Namespaces(), "Updated"
		namespace, _, err := namespaces.Info(url.PathEscape(args[0]), reading(cmd.Context()))
		if api.IsNotFound(err) {
			namespace, done = &nomad.Namespace{Name: args[0]}, "Created"
		} else if err != nil {
			return err
		}
		if cmd.Flags().Changed("description") {
			namespace.Description = *description
		}
		if _, err := namespaces.Register(namespace, writing(cmd.Context())); err != nil {
			return err
		}
		say(cmd, "%s namespace %s.", done, args[0])
		return nil
	})
	return cmd
}

func newNamespaceDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a namespace that has no unfinished jobs",
		Example: "usher namespace delete research",
		Args:    arguments("NAME"),
	}
	cmd.RunE = addClientFlags(cmd).runE(func(client *api.Client, args []string) error {
		// Nomad's client puts the name in the path as it is.
		if _, err := client.Nomad().Namespaces().Delete(url.PathEscape(args[0]), writing(cmd.Context())); err != nil {
			return err
		}
		say(cmd, "Deleted namespace %s.", args[0])
		return nil
	})
	return cmd
}
