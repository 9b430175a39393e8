package operator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func NewACLCommand() *cobra.Command {
	return cmdline.Group("acl", "Manage the tokens that say who may do what",
		newACLBootstrapCommand(),
		cmdline.Group("token", "Create, list and revoke tokens",
			newTokenCreateCommand(),
			newTokenListCommand(),
			newTokenRevokeCommand(),
		),
	)
}

func newACLBootstrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bootstrap",
		Short:   "Make a cluster's first admin token",
		Long:    "It needs no token and works once, so run it as soon as the servers are up. Standard output gets the secret alone.",
		Example: "usher acl bootstrap",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		token, err := client.Bootstrap(cmd.Context())
		if err != nil {
			return err
		}
		return printNewToken(cmd, token, *asJSON)
	})
	return cmd
}

func newTokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Make a token",
		Long:  "Standard output gets the secret alone. It cannot be shown again.",
		Example: `usher acl token create -user ada -role submit -tenant research -max-priority 60 -ttl 90d
usher acl token create -name dashboard -role read`,
		Args: cmdline.Arguments(),
	}
	var request api.TokenRequest
	flags := cmd.Flags()
	flags.StringVar(&request.Name, "name", "", "The holder's `NAME`, for lists and the audit log (default the user)")
	flags.StringVar(&request.User, "user", "", "The `USER` who owns its jobs, and whose account the local allocator runs them as")
	flags.StringVar((*string)(&request.Role), "role", "", "The `ROLE`: read, submit or admin")
	flags.StringSliceVar(&request.Namespaces, "namespace", nil, "Keep it to the namespace `NAME`; repeat for several (default all)")
	flags.StringSliceVar(&request.Queues, "queue", nil, "Keep it to the queue `NAME`; repeat for several (default all)")
	flags.StringVar(&request.Tenant, "tenant", "", "Put its jobs under the tenant `NAME`, and keep it from all others")
	flags.IntVar(&request.MaxPriority, "max-priority", 0, "Lower its jobs' priority to at most `N`")
	flags.Var((*cmdline.DurationFlag)(&request.ExpirationTTL), "ttl", "Have it expire after a `PERIOD`, such as 8h or 90d (default never)")
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		if request.Role == "" {
			return exit.Usagef("say what the token may do, with -role read, submit or admin")
		}
		if err := cmdline.AtLeast(cmd, 1, "max-priority"); err != nil {
			return err
		}
		request.Name = cmp.Or(request.Name, request.User)
		request.Role = api.Role(strings.ToLower(string(request.Role)))
		token, err := client.CreateToken(cmd.Context(), request)
		if err != nil {
			return err
		}
		return printNewToken(cmd, token, *asJSON)
	})
	return cmd
}

func printNewToken(cmd *cobra.Command, token *api.Token, asJSON bool) error {
	if asJSON {
		return console.PrintJSON(cmd, token)
	}
	console.Note(cmd, "Created %s token %s. Its secret, for USHER_TOKEN, is shown only now.", token.Role, token.AccessorID)
	console.Say(cmd, "%s", token.SecretID)
	return nil
}

func newTokenListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "usher acl token list",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		tokens, err := client.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, tokens)
		}
		table := terminal.NewTable("ID", "NAME", "USER", "ROLE", "NAMESPACES", "QUEUES", "TENANT", "MAX PRIORITY", "EXPIRES")
		for _, token := range tokens {
			priority := "-"
			if token.MaxPriority > 0 {
				priority = strconv.Itoa(token.MaxPriority)
			}
			table.Row(token.AccessorID, token.Name, token.User, string(token.Role), cmp.Or(strings.Join(token.Namespaces, ","), "*"),
				cmp.Or(strings.Join(token.Queues, ","), "*"), cmp.Or(token.Tenant, "*"), priority, expiry(token.ExpirationTime))
		}
		return table.Print(cmd.OutOrStdout())
	})
	return cmd
}

func expiry(at time.Time) string {
	switch {
	case at.IsZero():
		return "never"
	case at.Before(time.Now()):
		return "expired"
	}
	return terminal.Time(at)
}

func newTokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke TOKEN",
		Short:   "End a token, given its ID or its name",
		Long:    "Its open streams end on every server. The jobs that it submitted go on.",
		Example: "usher acl token revoke ada",
		Args:    cmdline.Arguments("TOKEN"),
	}
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		tokens, err := client.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		tokens = slices.DeleteFunc(tokens, func(t api.Token) bool { return t.AccessorID != args[0] && (t.Name == "" || t.Name != args[0]) })
		if len(tokens) != 1 {
			return fmt.Errorf("%d tokens have that ID or name: give one of the IDs that `usher acl token list` shows", len(tokens))
		}
		if err := client.RevokeToken(cmd.Context(), tokens[0].AccessorID); err != nil {
			return err
		}
		console.Say(cmd, "Revoked token %s.", tokens[0].AccessorID)
		return nil
	})
	return cmd
}
