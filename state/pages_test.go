package state

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPagesHoldWhatAMapWould(t *testing.T) {
	random, db, model := rand.New(rand.NewPCG(1, 2)), newDB(pages.schema()), map[string][]byte{}
	name := func() []byte { return key(fmt.Sprint(random.IntN(600))) }
	mostPages := 0
	for round := range 300 {
		// Filling and emptying take turns, so that pages split and go.
		edits := make([]Edit, random.IntN(200))
		for i := range edits {
			if edits[i].Key = name(); random.IntN(100) < []int{90, 1}[round/30%2] {
				edits[i].Value = append([]byte("\x01q"), bytes.Repeat([]byte{byte(i)}, 1+random.IntN(maxPagedValue-2))...)
				model[string(edits[i].Key)] = edits[i].Value
			} else {
				delete(model, string(edits[i].Key))
			}
		}
		editPages(db, edits)

		a, keys := &archived{pages: reading(db)}, span{name(), name()}
		var want, got []string
		for _, k := range slices.Sorted(maps.Keys(model)) {
			if string(keys.from) <= k && k < string(keys.until) {
				want = append(want, k+string(model[k]))
			}
		}
		for k, value := range a.scan(waitingJobs, keys, false) {
			got = append(got, string(k)+string(value))
		}
		require.Equal(t, want, got)
		for range 20 {
			k := name()
			require.Equal(t, model[string(k)], a.get(waitingJobs, k))
		}
		all := slices.Collect(pages.all(a.pages))
		require.LessOrEqual(t, len(all), len(model), "a page is empty")
		mostPages = max(mostPages, len(all))
	}
	require.Greater(t, mostPages, 20)
}

func TestReadingFromAPageAllocatesTheValueAlone(t *testing.T) {
	var entries []Edit
	for i := range 12 {
		entries = append(entries, Edit{[]byte{byte(i)}, append([]byte("\x01q"), bytes.Repeat([]byte{byte(i)}, 400)...)})
	}
	p, wanted := newPage(entries, lastKey), entries[7]
	require.Equal(t, wanted.Value, p.get(wanted.Key))
	require.Less(t, cap(p.get(wanted.Key)), 2*len(wanted.Value))
	require.EqualValues(t, 1, testing.AllocsPerRun(10, func() { p.get(wanted.Key) }))
}
