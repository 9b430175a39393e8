package jobspec

import (
	"slices"

	nomad "github.com/hashicorp/nomad/api"
)

// isPrivate goes by usher_shared or else by whether the job may hold secrets, which whoever ran it could read.
func isPrivate(job *nomad.Job) bool {
	if text, set := job.Meta[MetaShared]; set {
		shared, _ := parseBool(text)
		return !shared
	}
	return slices.ContainsFunc(job.TaskGroups, func(group *nomad.TaskGroup) bool {
		return slices.ContainsFunc(group.Tasks, func(task *nomad.Task) bool {
			return len(task.Env)+len(task.Templates)+len(task.Artifacts)+len(task.Secrets) > 0 || task.Vault != nil || task.Config["auth"] != nil
		})
	})
}

// Outline returns what anyone may know of a job's groups: how much they ask for, where and when,
// but not what they run. It names what it keeps, so that a field that Nomad adds stays hidden.
func Outline(groups []*nomad.TaskGroup) []*nomad.TaskGroup {
	outlines := make([]*nomad.TaskGroup, len(groups))
	for i, g := range groups {
		outlines[i] = &nomad.TaskGroup{
			Name: g.Name, Count: g.Count, Constraints: g.Constraints, Affinities: g.Affinities, Spreads: g.Spreads, MaxRunDuration: g.MaxRunDuration,
			RestartPolicy: g.RestartPolicy, ReschedulePolicy: g.ReschedulePolicy, EphemeralDisk: g.EphemeralDisk,
		}
		if array, set := g.Meta[MetaArray]; set {
			outlines[i].SetMeta(MetaArray, array)
		}
		for _, t := range g.Tasks {
			outlines[i].Tasks = append(outlines[i].Tasks, &nomad.Task{
				Name: t.Name, Driver: t.Driver, Resources: t.Resources, Constraints: t.Constraints, Affinities: t.Affinities,
				Lifecycle: t.Lifecycle, Leader: t.Leader, RestartPolicy: t.RestartPolicy, KillTimeout: t.KillTimeout, KillSignal: t.KillSignal,
			})
		}
	}
	return outlines
}
