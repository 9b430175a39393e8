package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

// screenful is how many rows a terminal gets, unless -limit says otherwise.
const screenful = 50

// listFlags are those of a command whose list may be very long.
type listFlags struct {
	cmd    *cobra.Command
	json   *bool
	rows   uint
	filter string
	user   string
}

func addListFlags(cmd *cobra.Command, exampleFilter string) *listFlags {
	f := &listFlags{cmd: cmd, json: addJSONFlag(cmd)}
	cmd.Flags().UintVar(&f.rows, "limit", 0, "Show at most `N` rows, or with 0 all (default 50 for a table on a terminal, otherwise all)")
	cmd.Flags().StringVar(&f.filter, "filter", "", "Keep the rows whose JSON fields meet an `EXPRESSION`, such as '"+exampleFilter+"'")
	return f
}

func (f *listFlags) withUser() *listFlags {
	f.cmd.Flags().StringVar(&f.user, "user", "", "Show only the jobs that belong to the user `NAME`")
	return f
}

// limit returns the most rows to fetch, or 0 for all. A script never gets a cut list unasked.
func (f *listFlags) limit() int {
	if !f.cmd.Flags().Changed("limit") && !*f.json && terminal.Is(f.cmd.OutOrStdout()) {
		return screenful
	}
	return int(min(f.rows, 1<<30))
}

// noteCut says so if the list goes on.
func (f *listFlags) noteCut(shown int, nextToken string) {
	if nextToken != "" {
		note(f.cmd, "The list goes on after these %s; -limit 0 shows all of it.", terminal.Number(shown))
	}
}

// fetch reads pages until it has options.PerPage entries, or with 0 all of them.
func fetch[T any](ctx context.Context, list func(context.Context, api.ListOptions) (*api.Page[T], error), options api.ListOptions) (*api.Page[T], error) {
	limit := options.PerPage
	options.PerPage = min(limit, api.MaxPerPage)
	all, err := list(ctx, options)
	for err == nil && all.NextToken != "" && (limit == 0 || len(all.Entries) < limit) {
		options.NextToken, options.PerPage = all.NextToken, min(max(0, limit-len(all.Entries)), api.MaxPerPage)
		var page *api.Page[T]
		if page, err = list(ctx, options); err == nil {
			all.Entries, all.NextToken = append(all.Entries, page.Entries...), page.NextToken
		}
	}
	return all, err
}
