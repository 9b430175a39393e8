package conformance

import (
	"fmt"
	"strings"

	"github.com/usher/usher/plugins/allocator"
)

func joinInGang(members ...*allocator.Allocation) {
	for rank, member := range members {
		member.Gang = &allocator.Gang{Rank: int32(rank), Size: int32(len(members)), FirstAllocationId: members[0].Id, FirstNodeId: members[0].NodeId}
	}
}

// gang has one leader start a part of a gang, and the next one the rest.
func gang(r *Rig) {
	r.Lead()
	const script = `set -u; echo "$USHER_GANG_RANK/$USHER_GANG_SIZE $USHER_GANG_ADDR:$USHER_GANG_PORT" > "$1/$NOMAD_JOB_ID.told"`
	members := []*allocator.Allocation{r.Place(r.shell(script)), r.Place(r.shell(script)), r.Place(r.shell(script))}
	joinInGang(members...)
	r.Start(members[:2]...)
	r.settle()
	r.settle()
	r.expectStarts(members[0], 0)
	r.expectStarts(members[1], 0)

	r.Lead()
	_, first, _ := strings.Cut(r.note(members[0].JobId+".told"), " ")
	for rank, member := range members {
		r.Await(member.Id, succeeded)
		r.expectStarts(member, 1)
		if got, want := r.note(member.JobId+".told"), fmt.Sprintf("%d/3 %s", rank, first); got != want {
			r.t.Errorf("a member was told %q, want %q", got, want)
		}
	}
}

// brokenGang has a member that never comes, so usher stops the other.
func brokenGang(r *Rig) {
	r.Lead()
	present, absent := r.place(brief), r.place(brief)
	joinInGang(present, absent)
	r.Start(present)
	r.settle()
	r.Stop(absent.Id)
	r.Await(absent.Id, withdrawn)
	r.Stop(present.Id)
	r.Await(present.Id, withdrawn)
	r.expectStarts(present, 0)
}
