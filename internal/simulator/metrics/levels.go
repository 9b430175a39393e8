package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state"
)

// Level is the jobs of one tenant and of all below it, or else those of one owner within a tenant.
type Level struct {
	Group
	// Path has the tenants from the top of the tree down to this one, or to the owner's.
	Path    []string `json:"path"`
	IsOwner bool     `json:"is_owner,omitempty"`
	// Rank is its place among its siblings by their numbers of jobs, from 0.
	Rank int `json:"-"`
}

// branch is a level while it is being measured.
type branch struct {
	gatherer
	children map[twig]*branch
}

type twig struct {
	name    string
	isOwner bool
}

func (b *branch) child(at twig) *branch {
	if b.children == nil {
		b.children = map[twig]*branch{}
	}
	if b.children[at] == nil {
		b.children[at] = new(branch)
	}
	return b.children[at]
}

// Levels measures a replay by a queue's tenant tree, which need not be the one that it ran under. Each level comes
// before its children, and the busiest of those first. It returns nil if that would tell no more than Summary.Tenants.
func Levels(w *replay.Workload, queue *state.QueueConfig, outcomes []replay.Outcome) []Level {
	tenancy, paths := w.Tenancy(queue), pathsIn(queue)
	var root branch
	nested := false
	for i := range outcomes {
		job, at := &w.Jobs[i], &root
		path, owner := paths(tenancy.Of(job)), w.Owners[job.Owner]
		for _, name := range path {
			at = at.child(twig{name: name})
			at.add(job, outcomes[i])
		}
		if owner != "" && owner != path[len(path)-1] {
			at, nested = at.child(twig{owner, true}), true
			at.add(job, outcomes[i])
		}
		nested = nested || len(path) > 1
	}
	if !nested {
		return nil
	}
	return root.appendBelow(nil, nil, capacityOver(w, outcomes, 0))
}

// pathsIn returns a function that gives the path of the tenant under which a queue counts a name.
func pathsIn(queue *state.QueueConfig) func(name string) []string {
	paths := map[string][]string{}
	for _, policy := range queue.Tenants {
		paths[policy.Name] = queue.Path(policy.Name)
	}
	return func(name string) []string {
		if paths[name] == nil {
			if paths[name] = []string{name}; queue.FoldUnlisted {
				paths[name] = queue.Path(queue.SharedTenant)
			}
		}
		return paths[name]
	}
}

func (b *branch) appendBelow(levels []Level, path []string, capacity work) []Level {
	kind := map[bool]int{true: 1}
	order := func(x, y twig) int {
		return cmp.Or(b.children[y].submitted-b.children[x].submitted, cmp.Compare(x.name, y.name), kind[x.isOwner]-kind[y.isOwner])
	}
	for rank, at := range slices.SortedFunc(maps.Keys(b.children), order) {
		level := Level{Group{at.name, b.children[at].stats(capacity)}, path, at.isOwner, rank}
		if !at.isOwner {
			level.Path = append(slices.Clip(path), at.name)
		}
		levels = b.children[at].appendBelow(append(levels, level), level.Path, capacity)
	}
	return levels
}

// Depth is how many levels lie above it.
func (l *Level) Depth() int {
	if l.IsOwner {
		return len(l.Path)
	}
	return len(l.Path) - 1
}
