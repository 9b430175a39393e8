package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Amend compiles a stored job's spec with an update's changes, but for the priority, which is not the spec's to change.
func Amend(row *state.Job, update api.JobUpdate) (*Compiled, error) {
	job, err := Decode(row.Spec.Source)
	if err != nil {
		return nil, err
	}
	groups := job.TaskGroups
	if update.Group != "" {
		if groups = []*nomad.TaskGroup{job.LookupTaskGroup(update.Group)}; groups[0] == nil {
			return nil, fmt.Errorf("the job has no group %.80q%s", update.Group, hcltext.Suggest(update.Group, groupNames(job.TaskGroups)))
		}
	}
	if limit := update.TimeLimit; limit != 0 {
		setInGroups(job, groups, MetaTimeLimit, limit.String())
		for _, g := range groups {
			g.MaxRunDuration = nil
		}
	}
	if most := update.Throttle; most != nil {
		text := ""
		if *most != 0 {
			text = strconv.Itoa(*most)
		}
		if row.IsParent() && update.Group == "" {
			job.Meta = withEntry(job.Meta, MetaMaxRunning, text)
		} else {
			setInGroups(job, groups, MetaThrottle, text)
		}
	}
	if update.CPU != 0 || update.Cores != 0 || update.MemoryMB != 0 || update.GPUs != nil {
		if err := resize(groups, update); err != nil {
			return nil, err
		}
	}
	compiled, err := Consume(job)
	if err == nil {
		compiled.Spec.Dependencies = row.Spec.Dependencies // A parent among them was resolved at submission.
	}
	return compiled, err
}

// setInGroups leaves the other groups what the job's meta gave them.
func setInGroups(job *nomad.Job, groups []*nomad.TaskGroup, key, text string) {
	for _, g := range job.TaskGroups {
		if slices.Contains(groups, g) {
			g.Meta = withEntry(g.Meta, key, text)
		} else {
			g.Meta = withEntry(g.Meta, key, cmp.Or(g.Meta[key], job.Meta[key]))
		}
	}
	delete(job.Meta, key)
}

// withEntry removes the key if text is empty.
func withEntry(meta map[string]string, key, text string) map[string]string {
	if meta == nil {
		meta = map[string]string{}
	}
	if meta[key] = text; text == "" {
		delete(meta, key)
	}
	return meta
}

func resize(groups []*nomad.TaskGroup, update api.JobUpdate) error {
	if len(groups) > 1 {
		return errors.New("the job has several groups: say whose size to change, with -group")
	}
	main := slices.DeleteFunc(slices.Clone(groups[0].Tasks), func(t *nomad.Task) bool { return !isMain(t) })
	if len(main) > 1 {
		return errors.New("the group has several main tasks: change their sizes in the jobspec, and run that again")
	}
	r := main[0].Resources
	if r.MemoryMB = new(cmp.Or(update.MemoryMB, *r.MemoryMB)); update.CPU != 0 || update.Cores != 0 {
		r.CPU, r.Cores = &update.CPU, &update.Cores
		for _, name := range []string{"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"} {
			if _, set := main[0].Env[name]; set {
				main[0].Env[name] = strconv.Itoa(max(update.Cores, 1))
			}
		}
	}
	if update.GPUs == nil {
		return nil
	}
	isGPU := func(d *nomad.RequestedDevice) bool { return resource.TypeOf(d.Name) == resource.GPU }
	gpus := &nomad.RequestedDevice{Name: resource.GPU}
	if i := slices.IndexFunc(r.Devices, isGPU); i >= 0 {
		gpus = r.Devices[i]
	}
	if r.Devices = slices.DeleteFunc(r.Devices, isGPU); *update.GPUs != 0 {
		gpus.Count, r.Devices = new(uint64(*update.GPUs)), append(r.Devices, gpus)
	}
	return nil
}
