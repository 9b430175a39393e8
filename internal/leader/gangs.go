package leader

import (
	"iter"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// gangTry names one placement of a gang, all of whose members come from one log entry.
type gangTry struct{ job, createIndex uint64 }

func tryOf(member *state.Allocation) gangTry { return gangTry{member.JobSerial, member.CreateIndex} }

// gangs remembers each try's member of rank 0.
type gangs map[gangTry]*state.Allocation

// place returns an allocation's place in its gang, or nil. among must yield the other members, ended or not.
func (g gangs) place(member *state.Allocation, job *state.Job, among func() iter.Seq[*state.Allocation]) *allocator.Gang {
	if !job.GetSpec().GetGang() {
		return nil
	}
	try := tryOf(member)
	if g[try] == nil {
		g[try] = member
		for other := range among() {
			if tryOf(other) == try && other.Sequence < g[try].Sequence {
				g[try] = other
			}
		}
	}
	gang := &allocator.Gang{FirstAllocationId: g[try].Id, FirstNodeId: g[try].NodeId}
	for _, group := range job.Spec.Groups {
		if group.Name == member.Group {
			gang.Rank = gang.Size + member.Index
		}
		gang.Size += group.Count
	}
	return gang
}

// written yields the allocations that some changes wrote.
func written(changes *state.Changes) iter.Seq[*state.Allocation] {
	return func(yield func(*state.Allocation) bool) {
		for _, change := range changes.Allocations {
			if change.After != nil && !yield(change.After) {
				return
			}
		}
	}
}
