package state

import (
	"crypto/sha256"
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
		id := randomID(random)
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
		prefix, from := id[:random.IntN(10)], randomID(random)[:random.IntN(37)]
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

// randomID returns one of a few thousand: hashes, as allocations have, and runs, as evaluations have.
func randomID(random *rand.Rand) string {
	if random.IntN(2) == 0 {
		return evaluationID(random.Uint64N(1000), random.Int64N(2))
	}
	return asUUID(sha256.Sum256(numbered(nil, random.Uint64N(2000))))
}
