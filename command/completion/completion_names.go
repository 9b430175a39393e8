package completion

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
)

const (
	// A shell's user is waiting.
	completionPatience = 2 * time.Second
	maxCompletions     = 200
)

// namer lists the names of one kind of thing. It may leave out those that do not start with prefix.
type namer func(ctx context.Context, client *api.Client, queue, prefix string) ([]string, error)

var (
	argumentNamers = map[string]namer{"JOB": jobNames, "QUEUE": queueNames, "NODE": nodeNames}
	flagNamers     = map[string]namer{"parent": jobNames, "queue": queueNames, "namespace": namespaceNames, "tenant": tenantNames, "reset": tenantNames}
)

// offerNames has each command that talks to a server complete its first argument and its flags from there.
func offerNames(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		offerNames(child)
	}
	if cmd.Flags().Lookup("address") == nil {
		return
	}
	for flag, list := range flagNamers {
		_ = cmd.RegisterFlagCompletionFunc(flag, list.complete) // The command may have no such flag.
	}
	_, usage, _ := strings.Cut(cmd.Use, " ")
	first, _, _ := strings.Cut(usage, " ")
	if list := argumentNamers[strings.Trim(first, "[].")]; list != nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && !strings.Contains(first, "...") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return list.complete(cmd, args, typed)
		}
	}
}

// complete offers nothing after an error, which a shell has nowhere to show.
func (list namer) complete(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	flags := remote.GivenFlags(cmd)
	if client, err := api.NewClient(flags.Config()); err == nil {
		defer client.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		names, _ = list(ctx, client, flags.Queue, typed)
	}
	// Bash expands the words that it is offered.
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || !console.PlainWord.MatchString(name) })
	return names[:min(len(names), maxCompletions)], cobra.ShellCompDirectiveNoFileComp
}

func jobNames(ctx context.Context, client *api.Client, _, prefix string) (names []string, err error) {
	query := remote.Reading(ctx)
	query.Prefix, query.PerPage = prefix, maxCompletions
	jobs, _, err := client.Nomad().Jobs().List(query)
	for _, job := range jobs {
		names = append(names, job.ID)
	}
	return names, err
}

func queueNames(ctx context.Context, client *api.Client, _, _ string) (names []string, err error) {
	queues, err := client.Queues(ctx)
	for _, queue := range queues {
		names = append(names, queue.Name)
	}
	return names, err
}

func namespaceNames(ctx context.Context, client *api.Client, _, _ string) (names []string, err error) {
	namespaces, _, err := client.Nomad().Namespaces().List(remote.Reading(ctx))
	for _, namespace := range namespaces {
		names = append(names, namespace.Name)
	}
	return names, err
}

func tenantNames(ctx context.Context, client *api.Client, queue, _ string) (names []string, err error) {
	page, err := client.QueueTenants(ctx, api.ListOptions{Queue: queue})
	for _, tenant := range remote.Value(page).Entries {
		names = append(names, tenant.Name)
	}
	return names, err
}

func nodeNames(ctx context.Context, client *api.Client, queue, _ string) (names []string, err error) {
	page, err := client.QueueNodes(ctx, api.ListOptions{Queue: queue})
	for _, node := range remote.Value(page).Entries {
		names = append(names, node.Name)
	}
	return names, err
}
