package scheduler

import (
	"math/bits"

	"github.com/usher/usher/state/resource"
)

// tier is some of the room that is free. Work tries one after another, so as to leave devices usable.
type tier int

const (
	anyRoom tier = iota
	// plainRoom is that of the nodes without devices.
	plainRoom
	// spareRoom is all but what goes with idle devices.
	spareRoom
	// brokenRoom is that of the nodes which have devices and are in use.
	brokenRoom
	tiers
)

// roomIn narrows some of a node's free room to a tier.
func (n *node) roomIn(which tier, room resource.Vector) resource.Vector {
	switch devices := n.hasDevices(); {
	case which == plainRoom && devices, which == brokenRoom && (!devices || n.free == n.Total):
		return resource.Nothing
	case which == spareRoom && devices:
		return room.Compute().Minus(n.keptForDevices(room))
	}
	return room
}

// nodeIndex has the nodes that take work, and a tree over them for each tier.
type nodeIndex struct {
	nodes []*node
	// trees has anyRoom's alone until a node has had devices.
	trees []roomTree
}

func (x *nodeIndex) add(n *node) {
	n.slot = len(x.nodes)
	if x.nodes = append(x.nodes, n); x.trees == nil || len(x.nodes) > x.trees[anyRoom].leaves() {
		x.rebuild(max(1, len(x.trees)))
	}
	x.refresh(n)
}

func (x *nodeIndex) rebuild(trees int) {
	x.trees = make([]roomTree, trees)
	for i := range x.trees {
		x.trees[i] = make(roomTree, 2<<bits.Len(uint(len(x.nodes)-1)))
		for branch := range x.trees[i] {
			x.trees[i][branch] = resource.Nothing
		}
	}
	for _, n := range x.nodes {
		x.refresh(n)
	}
}

// remove gives the slot to the last node.
func (x *nodeIndex) remove(n *node) {
	last := x.nodes[len(x.nodes)-1]
	for _, tree := range x.trees {
		tree.set(last.slot, resource.Nothing)
	}
	x.nodes[n.slot], last.slot = last, n.slot
	x.nodes, n.slot = x.nodes[:len(x.nodes)-1], -1
	x.refresh(last)
}

func (x *nodeIndex) refresh(n *node) {
	if n.slot < 0 {
		return
	}
	if len(x.trees) == 1 && n.hasDevices() {
		x.rebuild(int(tiers))
	}
	free := n.free
	for which, tree := range x.trees {
		tree.set(n.slot, n.roomIn(tier(which), free))
	}
}

func (x *nodeIndex) in(which tier) candidates {
	if x.trees == nil {
		return candidates{}
	}
	return candidates{x.nodes, x.trees[which]}
}

// roomTree has a leaf for each node. Each branch knows the most of each resource that is
// free below it, so a search skips full nodes wholesale, and a full cluster says no in one comparison.
// It has a binary heap's layout from 1, with the leaves in the second half.
type roomTree []resource.Vector

func (most roomTree) leaves() int { return len(most) / 2 }

func (most roomTree) set(slot int, free resource.Vector) {
	for i := most.leaves() + slot; most[i] != free; i /= 2 {
		if most[i] = free; i == 1 {
			return
		}
		free = free.Max(most[i^1])
	}
}

// next returns the first slot, from one that there is, whose node has size free. With none, it is past the last leaf.
func (most roomTree) next(size resource.Vector, from int) int {
	branch := most.leaves() + from
	if from == 0 {
		branch = 1
	}
	for {
		switch {
		case !most[branch].Holds(size):
			// Up past the right-hand branches, and over.
			if branch = branch >> bits.TrailingZeros(^uint(branch)); branch == 0 {
				return most.leaves()
			}
			branch++
		case branch >= most.leaves():
			return branch - most.leaves()
		default:
			branch *= 2
		}
	}
}
