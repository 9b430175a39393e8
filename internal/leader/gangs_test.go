package leader

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestAMemberIsToldOfTheFirstOfItsOwnTry(t *testing.T) {
	job := &state.Job{Spec: &state.Spec{Gang: true, Groups: []*state.Group{{Name: "chief", Count: 1}, {Name: "worker", Count: 3}}}}
	member := &state.Allocation{Id: "worker", Group: "worker", Index: 1, CreateIndex: 9, Sequence: 12}
	all := func() iter.Seq[*state.Allocation] {
		return slices.Values([]*state.Allocation{
			{Id: "chief of the last try", CreateIndex: 5, Sequence: 1}, member, {Id: "chief", NodeId: "node", CreateIndex: 9, Sequence: 10},
		})
	}
	place := gangs{}.place(member, job, all)
	require.Equal(t, []any{int32(2), int32(4), "chief", "node"}, []any{place.Rank, place.Size, place.FirstAllocationId, place.FirstNodeId})
	require.Nil(t, gangs{}.place(member, &state.Job{Spec: new(state.Spec)}, all))
}
