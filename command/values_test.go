package command

import (
	"cmp"
	"context"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestMegabytes(t *testing.T) {
	for text, want := range map[string]megabytesFlag{"300": 300, "512m": 512, "4G": 4096, "1.5 GiB": 1536, "1TB": 1 << 20} {
		var got megabytesFlag
		require.NoError(t, got.Set(text), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "0", "-1", "G", "4K", "4B", "1,5G", "NaN", "1e99"} {
		assert.Error(t, new(megabytesFlag).Set(text), text)
	}
}

func TestParseConstraint(t *testing.T) {
	for rule, want := range map[string]*nomad.Constraint{
		"node.class=gpu":                nomad.NewConstraint("${node.class}", "=", "gpu"),
		"${meta.rack} == r 1":           nomad.NewConstraint("${meta.rack}", "=", "r 1"),
		"attr.cpu.numcores>=8":          nomad.NewConstraint("${attr.cpu.numcores}", ">=", "8"),
		"node.unique.name regexp ^a=b$": nomad.NewConstraint("${node.unique.name}", "regexp", "^a=b$"),
		"meta.ssd is_set":               nomad.NewConstraint("${meta.ssd}", "is_set", ""),
	} {
		got, err := parseConstraint(rule)
		require.NoError(t, err, rule)
		assert.Equal(t, want, got)
	}
	for _, rule := range []string{"", "gpu", "class=gpu", "=gpu"} {
		_, err := parseConstraint(rule)
		assert.Error(t, err, rule)
	}
}

func TestLastLines(t *testing.T) {
	for _, c := range []struct {
		text  string
		lines int
		want  string
	}{{"a\nb\nc\n", 2, "b\nc\n"}, {"a\nb\nc", 1, "c"}, {"a\n\n", 1, "\n"}, {"a\n", 5, "a\n"}, {"a\n", 0, ""}, {"", 3, ""}} {
		assert.Equal(t, c.want, string(lastLines([]byte(c.text), c.lines)), "%+v", c)
	}
}

func TestHistoryCSV(t *testing.T) {
	submitted := time.Date(2026, 3, 1, 13, 0, 0, 123456789, time.FixedZone("", 3600))
	var out strings.Builder
	require.NoError(t, writeHistoryCSV(&out, []api.Record{
		{ID: "later", Count: 1, SubmitTime: submitted.Add(time.Second), FinishTime: submitted.Add(time.Minute), Outcome: api.Stopped},
		{
			ID: "a,b", Namespace: "default", Queue: "gpu", Tenant: "research", BasePriority: 50, Count: 4, CPU: 400, MemoryMB: 1200, Gang: true,
			TimeLimit: 1500 * time.Millisecond, SubmitTime: submitted, StartTime: submitted.Add(time.Second), FinishTime: submitted.Add(time.Hour),
			Outcome: api.Failed, ExitCode: 3, Placement: &api.Placement{Route: api.Backfill, AdjustedPriority: 61.25},
		},
	}))
	assert.Equal(t, `id,namespace,parent,queue,tenant,priority,count,cpu_mhz,memory_mb,gang,time_limit_s,submit,start,finish,outcome,exit_code,route,score,owner
"a,b",default,,gpu,research,50,4,400,1200,true,1.5,2026-03-01T12:00:00.123Z,2026-03-01T12:00:01.123Z,2026-03-01T13:00:00.123Z,failed,3,backfill,61.250000,
later,,,,,0,1,0,0,false,,2026-03-01T12:00:01.123Z,,2026-03-01T12:01:00.123Z,stopped,0,,,
`, out.String())
}

func TestHistoryCSVHoldsNoFormula(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'quoted"} {
		var out strings.Builder
		require.NoError(t, writeHistoryCSV(&out, []api.Record{{ID: text, Namespace: text, ParentID: text, Queue: text, Tenant: text}}))
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		require.NoError(t, err)
		for _, cell := range rows[1][:5] {
			assert.Equal(t, "'"+text, cell)
		}
	}
}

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
		page, err := fetch(t.Context(), inThrees, api.ListOptions{PerPage: limit})
		require.NoError(t, err)
		assert.Equal(t, all[:want], page.Entries)
		assert.Equal(t, want < len(all), page.NextToken != "", "limit %d", limit)
	}
}
