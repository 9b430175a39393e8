package remote

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/internal/lib/terminal"
)

// Screenful is how many rows a terminal gets, unless -limit says otherwise.
const Screenful = 50

// ListFlags are those of a command whose list may be very long.
type ListFlags struct {
	cmd    *cobra.Command
	JSON   *bool
	rows   uint
	Filter string
	User   string
	selection
}

func AddListFlags(cmd *cobra.Command, exampleFilter string) *ListFlags {
	f := &ListFlags{cmd: cmd, JSON: console.AddJSONFlag(cmd)}
	cmd.Flags().UintVar(&f.rows, "limit", 0, "Show at most `N` rows, or with 0 all (default 50 for a table on a terminal, otherwise all)")
	cmd.Flags().StringVar(&f.Filter, "filter", "", "Keep the rows whose JSON fields meet an `EXPRESSION`, such as '"+exampleFilter+"'")
	return f
}

// WithUser adds -user and -mine. The command must call Resolve.
func (f *ListFlags) WithUser() *ListFlags {
	f.cmd.Flags().StringVar(&f.User, "user", "", "Show only the jobs that belong to the user `NAME`")
	f.cmd.Flags().BoolVar(&f.mine, "mine", false, "Show only your own jobs")
	return f
}

// Limit returns the most rows to fetch, or 0 for all. A script never gets a cut list unasked.
func (f *ListFlags) Limit() int {
	if !f.cmd.Flags().Changed("limit") && !*f.JSON && terminal.Is(f.cmd.OutOrStdout()) {
		return Screenful
	}
	return int(min(f.rows, 1<<30))
}

// NoteCut says so if the list goes on.
func (f *ListFlags) NoteCut(shown int, nextToken string) {
	if nextToken != "" {
		console.Note(f.cmd, "The list goes on after these %s; -limit 0 shows all of it.", terminal.Number(shown))
	}
}

// Fetch reads pages until it has options.PerPage entries, or with 0 all of them.
func Fetch[T any](ctx context.Context, list func(context.Context, api.ListOptions) (*api.Page[T], error), options api.ListOptions) (*api.Page[T], error) {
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
