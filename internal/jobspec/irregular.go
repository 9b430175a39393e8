package jobspec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
)

// This file holds the parts of Nomad's syntax that the tags of its structs do not describe.

var (
	affinityShorthands   = []string{"regexp", "version", "semver", "set_contains", "set_contains_all", "set_contains_any"}
	constraintShorthands = slices.Concat(affinityShorthands, []string{"distinct_hosts", "distinct_property"})
)

// shorthands returns the attributes that set an operator and its value at once.
func shorthands(owner any) []string {
	switch owner.(type) {
	case *nomad.Constraint:
		return constraintShorthands
	case *nomad.Affinity:
		return affinityShorthands
	}
	return nil
}

// extraLabels counts the labels of a block whose struct has no field tagged for one.
func extraLabels(owner any, block instance) int {
	switch owner.(type) {
	case *nomad.Job:
		return 1
	case *nomad.ScalingPolicy:
		return min(len(block.labels), 1)
	}
	return 0
}

// irregularBlocks returns the blocks that a struct takes but has no field for.
func irregularBlocks(owner any) []string {
	switch owner.(type) {
	case *nomad.Job:
		return []string{"task", "vault", "secret"}
	case *nomad.TaskGroup:
		return []string{"vault", "secret"}
	}
	return nil
}

// finish completes a struct once its block has been read.
func (d *decoder) finish(owner any, block instance, irregular []instance) {
	switch o := owner.(type) {
	case *nomad.Job:
		if len(block.labels) > 0 {
			o.ID = cmp.Or(o.ID, &block.labels[0])
			o.Name = cmp.Or(o.Name, o.ID)
		}
		o.TaskGroups = append(d.loneTasks(irregular), o.TaskGroups...)
		d.handDown(irregular, o.TaskGroups...)
	case *nomad.TaskGroup:
		d.handDown(irregular, o)
	case *nomad.Task:
		if i := slices.IndexFunc(o.Identities, func(id *nomad.WorkloadIdentity) bool { return cmp.Or(id.Name, "default") == "default" }); i >= 0 {
			o.Identity = o.Identities[i]
			o.Identities = slices.Delete(o.Identities, i, i+1)
		}
	case *nomad.Constraint:
		d.comparison(owner, block, &o.LTarget, &o.Operand, &o.RTarget)
	case *nomad.Affinity:
		d.comparison(owner, block, &o.LTarget, &o.Operand, &o.RTarget)
	case *nomad.PeriodicConfig:
		if o.Spec != nil || o.Specs != nil {
			o.SpecType = new(nomad.PeriodicSpecCron)
		}
	case *nomad.NetworkResource:
		ports := o.DynamicPorts
		o.DynamicPorts = nil
		for _, port := range ports {
			if port.Value > 0 {
				o.ReservedPorts = append(o.ReservedPorts, port)
			} else {
				o.DynamicPorts = append(o.DynamicPorts, port)
			}
		}
	case *nomad.ScalingPolicy:
		if len(block.labels) == 0 {
			o.Type = cmp.Or(o.Type, "horizontal")
		} else {
			o.Type = cmp.Or(o.Type, "vertical_"+strings.ToLower(block.labels[0]))
		}
	case *nomad.Vault:
		o.Env = cmp.Or(o.Env, new(true))
		o.DisableFile = cmp.Or(o.DisableFile, new(false))
		o.ChangeMode = cmp.Or(o.ChangeMode, new("restart"))
	case *nomad.ChangeScript:
		o.Command = cmp.Or(o.Command, new(""))
		o.Timeout = cmp.Or(o.Timeout, new(5*time.Second))
		o.FailOnError = cmp.Or(o.FailOnError, new(false))
	case *nomad.Template:
		o.ChangeMode = cmp.Or(o.ChangeMode, new("restart"))
		o.Perms = cmp.Or(o.Perms, new("0644"))
		o.Splay = cmp.Or(o.Splay, new(5*time.Second))
		o.ErrMissingKey = cmp.Or(o.ErrMissingKey, new(false))
	}
}

// loneTasks wraps each task that stands directly under the job in a group of its name.
func (d *decoder) loneTasks(blocks []instance) (groups []*nomad.TaskGroup) {
	for _, block := range blocks {
		if block.Type == "task" {
			task := new(nomad.Task)
			d.structure(block, reflect.ValueOf(task).Elem())
			group := &nomad.TaskGroup{Name: new(task.Name), Tasks: []*nomad.Task{task}}
			d.places[group] = &place{header: block.TypeRange}
			groups = append(groups, group)
		}
	}
	return groups
}

// handDown gives the vault and secret blocks of a job or group to the tasks that lack their own.
func (d *decoder) handDown(blocks []instance, groups ...*nomad.TaskGroup) {
	var shared nomad.Task
	for _, block := range blocks {
		switch block.Type {
		case "vault":
			d.nested(block, reflect.ValueOf(&shared.Vault).Elem())
		case "secret":
			d.nested(block, reflect.ValueOf(&shared.Secrets).Elem())
		}
	}
	for _, group := range groups {
		for _, task := range group.Tasks {
			d.spend(float64(len(shared.Secrets) * 1000))
			task.Vault = cmp.Or(task.Vault, shared.Vault)
			task.Secrets = append(task.Secrets, shared.Secrets...)
		}
	}
}

func (d *decoder) comparison(owner any, block instance, left, operator, right *string) {
	for _, name := range shorthands(owner) {
		attribute := block.Body.Attributes[name]
		if attribute == nil {
			continue
		}
		if *operator != "" && *operator != name {
			d.failf(attribute.NameRange, "%s sets the operator, which is %q already", name, *operator)
		}
		if *operator = name; name == "distinct_property" {
			d.read(attribute, block.scope, left)
		} else {
			d.read(attribute, block.scope, right)
		}
	}
	*operator = cmp.Or(*operator, "=")
}
