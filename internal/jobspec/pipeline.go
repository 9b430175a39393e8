package jobspec

import (
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// maxStageDependencies bounds the work of each change to a pipeline, which looks at them all.
const maxStageDependencies = 4096

// afterKeys name jobs in the job's meta, and groups in a group's. The strictest comes first.
var afterKeys = []string{MetaAfter, MetaAfterFailure, MetaAfterAny}

func namesIn(text string) (names []string) {
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func placeOfGroup(job *nomad.Job, name string) int {
	return slices.IndexFunc(job.TaskGroups, func(g *nomad.TaskGroup) bool { return *g.Name == name })
}

// stageDependenciesOf passes over names that no group has.
func stageDependenciesOf(job *nomad.Job, group *nomad.TaskGroup) (after []*state.StageDependency) {
	for _, key := range afterKeys {
		for _, name := range namesIn(group.Meta[key]) {
			if place := placeOfGroup(job, name); place >= 0 {
				after = append(after, &state.StageDependency{Group: int32(place), AnyOutcome: key == MetaAfterAny, OnFailure: key == MetaAfterFailure})
			}
		}
	}
	return after
}

func (c *checker) startsInTurn(g *nomad.TaskGroup) bool {
	return c.j.Meta[MetaThrottle]+g.Meta[MetaThrottle] != "" || stageDependenciesOf(c.j, g) != nil
}

func (c *checker) contradictions(owner any, meta map[string]string) {
	if meta[MetaAfter] == "" {
		return
	}
	strict := namesIn(meta[MetaAfter])
	for _, name := range slices.Compact(namesIn(meta[MetaAfterFailure])) {
		if slices.Contains(strict, name) {
			c.failf(owner, "meta."+MetaAfterFailure, "%.80q is in %s too, and cannot both fail and succeed", name, MetaAfter)
			return
		}
	}
}

// pipeline checks how the groups name each other.
func (c *checker) pipeline() {
	total := 0
	for _, g := range c.j.TaskGroups {
		for _, key := range afterKeys {
			total += len(namesIn(g.Meta[key]))
		}
	}
	if c.g = nil; total > maxStageDependencies {
		c.failf(c.j, "group", "the groups name each other %d times, and the limit is %d", total, maxStageDependencies)
	}
	if total == 0 || total > maxStageDependencies {
		return
	}
	for _, c.g = range c.j.TaskGroups {
		c.contradictions(c.g, c.g.Meta)
		for _, key := range afterKeys {
			if i := slices.IndexFunc(namesIn(c.g.Meta[key]), func(name string) bool { return placeOfGroup(c.j, name) < 0 }); i >= 0 {
				c.unknownStage(key, namesIn(c.g.Meta[key])[i])
			}
		}
	}
	cleared := map[*nomad.TaskGroup]bool{}
	for _, g := range c.j.TaskGroups {
		if cycle := c.cycleFrom([]*nomad.TaskGroup{g}, cleared); cycle != nil {
			c.g = cycle[0]
			c.failf(c.g, "meta", "the stages form a cycle: %.500s; remove one of the dependencies", strings.Join(groupNames(cycle), " waits for "))
			return
		}
	}
}

func (c *checker) unknownStage(key, name string) {
	c.failf(c.g, "meta."+key, "the job has no group %.80q%s; to follow another job, put this key in the job's own meta", name, hcltext.Suggest(name, groupNames(c.j.TaskGroups)))
}

// cycleFrom follows a path on from its last group, and returns a part of it that ends where it began, or nil.
func (c *checker) cycleFrom(path []*nomad.TaskGroup, cleared map[*nomad.TaskGroup]bool) []*nomad.TaskGroup {
	last := path[len(path)-1]
	if cleared[last] {
		return nil
	} else if first := slices.Index(path, last); first < len(path)-1 {
		return path[first:]
	}
	for _, after := range stageDependenciesOf(c.j, last) {
		if cycle := c.cycleFrom(append(path, c.j.TaskGroups[after.Group]), cleared); cycle != nil {
			return cycle
		}
	}
	cleared[last] = true
	return nil
}

func groupNames(groups []*nomad.TaskGroup) (names []string) {
	for _, g := range groups {
		names = append(names, *g.Name)
	}
	return names
}
