package state

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheIDIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var index, earlier idIndex[*Evaluation]
	var was []*Evaluation
	model := map[string]*Evaluation{}
	for step := range 20_000 {
		if random.IntN(100) == 0 {
			earlier, index, was = index, index.fork(), slices.Collect(index.scan("", ""))
		}
		id := derivedID(numbered(nil, random.Uint64N(3000)))
		if random.IntN(3) == 0 {
			index.remove(id)
			delete(model, id)
		} else {
			model[id] = &Evaluation{Id: id}
			index.put(model[id])
		}
		require.True(t, model[id] == index.get(id))
		if step%200 != 0 {
			continue
		}
		require.True(t, slices.Equal(was, slices.Collect(earlier.scan("", ""))), "an earlier index stays as it was")
		prefix, from := id[:random.IntN(3)], derivedID([]byte{byte(step)})[:random.IntN(37)]
		var got []string
		for row := range index.scan(prefix, from) {
			got = append(got, row.Id)
		}
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(id string) bool { return !strings.HasPrefix(id, prefix) || id < from })
		require.True(t, slices.Equal(want, got), "prefix %q from %q", prefix, from)
	}
	for id := range model {
		index.remove(id)
	}
	require.Nil(t, index.root)
}
