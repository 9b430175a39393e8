package broker

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Footprint is what must be free for a job's next placement. All jobs with
// one footprint fit, or do not, together.
type Footprint struct {
	// One part, or for a gang one for each group.
	Parts []Part
	// Members is how many allocations the parts add up to.
	Members int32

	key    string
	shapes map[terms]*Shape
	// size is the most that it holds against a quota.
	size resource.Vector
	// obstacle says why an empty cluster could not hold it.
	obstacle string
}

// Part is a number of allocations of one size.
type Part struct {
	Size        resource.Vector
	Count       int32
	Constraints []*state.Constraint
	Datacenters []string
	// Extras is nil for most.
	Extras *Extras
	// Selector is equal for parts that accept the same nodes and have the same extras. It is empty if they accept all, and have none.
	Selector string
}

// Extras is what one of a part's allocations needs besides its size: what differs from node to node, or lies on none.
type Extras struct {
	Cores   int64
	Devices []*state.DeviceRequest
	Pooled  resource.Vector
}

// Shape is a footprint and its terms, which is all that backfill and caps ask about a job.
type Shape struct {
	Footprint *Footprint
	terms

	entries int
	classes map[classKey]*class
}

type terms struct {
	// TimeLimit is in milliseconds, or state.Never.
	TimeLimit int64
	// Pinned says that it cannot be preempted.
	Pinned bool
}

// Load returns the most that a placement puts on its tenants' caps.
func (s *Shape) Load() state.Load {
	return state.Load{Allocations: s.Footprint.Members, Size: s.Footprint.size, TimeLimitMs: s.TimeLimit, Pinned: s.Pinned}
}

// shapeOf returns the shape of a job's next placement, and counts the job in it.
func (b *Broker) shapeOf(job *state.Job, group int) *Shape {
	var limit int64
	if job.Spec.Gang {
		limit = b.config.LongestTimeLimit(job.Spec)
	} else {
		limit = b.config.TimeLimit(job.Spec.Groups[group])
	}
	asked := terms{cmp.Or(limit, state.Never), b.config.Pins(job)}

	var footprint *Footprint
	if job.Spec.Gang {
		var parts []Part
		for _, member := range job.Spec.Groups {
			parts = append(parts, PartOf(member, member.Count))
		}
		footprint = b.footprintOf(parts)
	} else {
		footprint = b.footprintOf([]Part{PartOf(job.Spec.Groups[group], 1)})
	}
	shape := footprint.shapes[asked]
	if shape == nil {
		shape = &Shape{Footprint: footprint, terms: asked, classes: map[classKey]*class{}}
		footprint.shapes[asked] = shape
	}
	shape.entries++
	return shape
}

func (b *Broker) footprintOf(parts []Part) *Footprint {
	key := make([]byte, 0, 64)
	for _, part := range parts {
		key = part.Size.AppendKey(key)
		key = appendText(binary.AppendVarint(key, int64(part.Count)), part.Selector)
	}
	if footprint := b.footprints[string(key)]; footprint != nil {
		return footprint
	}
	footprint := &Footprint{Parts: append([]Part(nil), parts...), key: string(key), shapes: map[terms]*Shape{}}
	for _, part := range parts {
		footprint.Members += part.Count
	}
	footprint.size, footprint.obstacle = b.feasibility(footprint)
	b.footprints[footprint.key] = footprint
	return footprint
}

// PartOf returns so many of a group's allocations.
func PartOf(group *state.Group, count int32) Part {
	part := Part{Size: group.Size(), Count: count, Constraints: group.Constraints}
	if !slices.Contains(group.Datacenters, "*") {
		part.Datacenters = group.Datacenters
	}
	selector := appendConstraints(nil, part.Constraints)
	for _, datacenter := range part.Datacenters {
		selector = appendText(append(selector, 'd'), datacenter)
	}
	if group.Cores != 0 || group.Devices != nil || group.Pooled != nil {
		part.Extras = &Extras{group.Cores, group.Devices, state.VectorOf(group.Pooled)}
		selector = part.Extras.Pooled.AppendKey(binary.AppendVarint(append(selector, 'e'), group.Cores))
		for _, request := range group.Devices {
			selector = appendConstraints(binary.AppendVarint(appendText(append(selector, 'r'), request.Name), request.Count), request.Constraints)
		}
	}
	part.Selector = string(selector)
	return part
}

func appendConstraints(key []byte, constraints []*state.Constraint) []byte {
	for _, constraint := range constraints {
		key = appendText(appendText(appendText(append(key, 'c'), constraint.Left), constraint.Operator), constraint.Right)
	}
	return key
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func (b *Broker) leaveShape(shape *Shape) {
	if shape.entries--; shape.entries > 0 {
		return
	}
	footprint := shape.Footprint
	if delete(footprint.shapes, shape.terms); len(footprint.shapes) == 0 {
		delete(b.footprints, footprint.key)
	}
}

// RecheckFeasibility checks every footprint again, after the nodes have changed.
func (b *Broker) RecheckFeasibility() {
	for _, footprint := range b.footprints {
		size, was := footprint.size, footprint.obstacle
		if footprint.size, footprint.obstacle = b.feasibility(footprint); (was == "") == (footprint.obstacle == "") && size == footprint.size {
			continue
		}
		for _, shape := range footprint.shapes {
			for _, class := range shape.classes {
				class.leaveGates()
				b.passGates(class)
			}
		}
	}
}
