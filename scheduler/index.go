package scheduler

import (
	"math/bits"

	"github.com/usher/usher/state/resource"
)

// nodeIndex is a tree over the nodes that take work. Each branch knows the most
// CPU and the most memory free below it, so a search skips full nodes wholesale,
// and a full cluster says no in one comparison.
type nodeIndex struct {
	nodes []*node
	// A binary heap's layout from 1, with the leaves in the second half.
	most []resource.Vector
}

func (x *nodeIndex) leaves() int { return len(x.most) / 2 }

func (x *nodeIndex) add(n *node) {
	n.slot = len(x.nodes)
	x.nodes = append(x.nodes, n)
	if len(x.nodes) <= x.leaves() {
		x.refresh(n)
		return
	}
	x.most = make([]resource.Vector, max(2, 2*len(x.most)))
	for i := range x.most {
		x.most[i] = resource.Nothing
	}
	for _, each := range x.nodes {
		x.refresh(each)
	}
}

// remove gives the slot to the last node.
func (x *nodeIndex) remove(n *node) {
	last := x.nodes[len(x.nodes)-1]
	x.set(last.slot, resource.Nothing)
	x.nodes[n.slot], last.slot = last, n.slot
	x.nodes, n.slot = x.nodes[:len(x.nodes)-1], -1
	x.refresh(last)
}

func (x *nodeIndex) refresh(n *node) {
	if n.slot >= 0 {
		x.set(n.slot, n.free())
	}
}

func (x *nodeIndex) set(slot int, free resource.Vector) {
	i := x.leaves() + slot
	for x.most[i] = free; i > 1; i /= 2 {
		most := x.most[i].Max(x.most[i^1])
		if x.most[i/2] == most {
			return
		}
		x.most[i/2] = most
	}
}

// next returns the first slot, from one that there is, whose node has size free. With none, it is past the last.
func (x *nodeIndex) next(size resource.Vector, from int) int {
	branch := x.leaves() + from
	if from == 0 {
		branch = 1
	}
	for {
		switch {
		case !x.most[branch].Holds(size):
			// Up past the right-hand branches, and over.
			if branch = branch >> bits.TrailingZeros(^uint(branch)); branch == 0 {
				return len(x.nodes)
			}
			branch++
		case branch >= x.leaves():
			return branch - x.leaves()
		default:
			branch *= 2
		}
	}
}
