package remote

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestFetchFollowsPages(t *testing.T) {
	all := []int{0, 1, 2, 3, 4, 5, 6}
	inThrees := func(_ context.Context, options api.ListOptions) (*api.Page[int], error) {
		from, _ := strconv.Atoi(options.NextToken)
		to := min(from+min(cmp.Or(options.PerPage, 3), 3), len(all))
		page := &api.Page[int]{Entries: slices.Clone(all[from:to])}
		if to < len(all) {
			page.NextToken = strconv.Itoa(to)
		}
		return page, nil
	}
	for limit, want := range map[int]int{0: 7, 2: 2, 3: 3, 5: 5, 7: 7, 9: 7} {
		page, err := Fetch(t.Context(), inThrees, api.ListOptions{PerPage: limit})
		require.NoError(t, err)
		assert.Equal(t, all[:want], page.Entries)
		assert.Equal(t, want < len(all), page.NextToken != "", "limit %d", limit)
	}
}
