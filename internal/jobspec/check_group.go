package jobspec

import (
	"cmp"
	"reflect"
	"slices"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const maxAttempts = 1_000_000

func (c *checker) group() {
	g := c.g
	c.must(g, "name", state.CheckName(*g.Name))
	c.between(g, "count", *g.Count, 0, MaxCount)
	if *c.j.Type == nomad.JobTypeBatch {
		c.refuse(g, "update", g.Update != nil && c.j.Update == nil, servicesOnly)
		c.refuse(g, "migrate", g.Migrate != nil && c.j.Migrate == nil, servicesOnly)
		c.restart(g.RestartPolicy)
		c.reschedule(g.ReschedulePolicy)
	}
	c.refuse(g, "scaling", g.Scaling != nil, "usher does not scale jobs: remove this block and set count")
	c.duration(g, "max_run_duration", value(g.MaxRunDuration))
	c.duration(g, "shutdown_delay", value(g.ShutdownDelay))
	c.meta(g, g.Meta, inGroup)
	c.placement(g, g.Constraints, g.Affinities, g.Spreads)
	c.groupNeeds()
	c.array()

	if len(g.Tasks) == 0 || len(g.Tasks) > maxTasks {
		c.failf(g, "task", "a group has 1 to %d tasks, not %d", maxTasks, len(g.Tasks))
		return
	}
	leaders := 0
	for i, t := range g.Tasks {
		c.t = t
		c.refuse(t, "name", slices.ContainsFunc(g.Tasks[:i], func(other *nomad.Task) bool { return other.Name == t.Name }), "another task of the group has this name")
		if t.Leader {
			leaders++
			c.refuse(t, "leader", leaders > 1, "a group has at most one leader")
		}
		c.task()
	}
	c.t = nil
	c.refuse(g, "lifecycle", !slices.ContainsFunc(g.Tasks, isMain), "every task has a lifecycle block: leave it out of the main one")
	if size := GroupSize(g); len(g.Tasks) > 1 && (size.CPU > maxCPU || size.Memory > maxMemory) {
		c.failf(g, "resources", "the tasks add up to more than the limit of %d MHz or %d MB", maxCPU, maxMemory)
	}
	policy := restartPolicy(g)
	if slices.ContainsFunc(g.Tasks, func(t *nomad.Task) bool {
		return t.RestartPolicy != policy && !reflect.DeepEqual(t.RestartPolicy, policy)
	}) {
		c.warn(g, "restart", "the tasks' policies differ, but usher restarts a group as a whole, by that of the main task with the fewest attempts")
	}
}

func isMain(t *nomad.Task) bool { return t.Lifecycle == nil }

// restartPolicy returns the policy that stands for all of a group's tasks.
func restartPolicy(g *nomad.TaskGroup) *nomad.RestartPolicy {
	var policy *nomad.RestartPolicy
	for _, t := range g.Tasks {
		if isMain(t) && (policy == nil || *t.RestartPolicy.Attempts < *policy.Attempts) {
			policy = t.RestartPolicy
		}
	}
	return policy
}

func (c *checker) restart(p *nomad.RestartPolicy) {
	c.between(p, "attempts", *p.Attempts, 0, maxAttempts)
	c.duration(p, "interval", *p.Interval)
	c.duration(p, "delay", *p.Delay)
	c.oneOf(p, "mode", *p.Mode, "fail", "delay")
	c.refuse(p, "interval", *p.Attempts > 0 && *p.Interval == 0, "restart attempts need an interval longer than 0")
	c.refuse(p, "mode", *p.Attempts == 0 && *p.Mode == "delay", `"delay" with no attempts would wait for ever: write "fail"`)
}

func (c *checker) reschedule(p *nomad.ReschedulePolicy) {
	c.between(p, "attempts", *p.Attempts, 0, maxAttempts)
	if *p.Attempts <= 0 && !*p.Unlimited {
		return
	}
	c.duration(p, "interval", *p.Interval)
	c.duration(p, "delay", *p.Delay)
	c.duration(p, "max_delay", *p.MaxDelay)
	c.oneOf(p, "delay_function", *p.DelayFunction, growthWords...)
	c.refuse(p, "interval", !*p.Unlimited && *p.Interval == 0, "reschedule attempts need an interval longer than 0")
	c.refuse(p, "max_delay", slices.Index(growthWords, *p.DelayFunction) > 0 && *p.MaxDelay < *p.Delay, "must be at least delay when the delay grows")
}

// TaskSize is the CPU and memory that a task holds. Nomad counts its secrets as memory.
func TaskSize(r *nomad.Resources) resource.Vector {
	return resource.Vector{CPU: int64(*r.CPU), Memory: int64(*r.MemoryMB + value(r.SecretsMB))}
}

// GroupSize is the most that a group's tasks hold at one time, as Nomad adds it up.
func GroupSize(g *nomad.TaskGroup) resource.Vector {
	tasks := slices.Concat(g.Tasks, proxies(g))
	var before, during, after resource.Vector
	for _, t := range tasks {
		switch size := TaskSize(t.Resources); {
		case isMain(t) || t.Lifecycle.Hook == nomad.TaskLifecycleHookPoststart:
			during = during.Plus(size)
		case t.Lifecycle.Hook == nomad.TaskLifecycleHookPoststop:
			after = after.Plus(size)
		case t.Lifecycle.Sidecar:
			before, during = before.Plus(size), during.Plus(size)
		default:
			before = before.Plus(size)
		}
	}
	return before.Max(during).Max(after)
}

// proxies are the tasks that Nomad adds to a group for Consul's service mesh.
func proxies(g *nomad.TaskGroup) (tasks []*nomad.Task) {
	for _, service := range g.Services {
		connect := service.Connect
		if connect == nil || connect.SidecarService == nil && connect.Gateway == nil {
			continue
		}
		asked := value(value(connect.SidecarTask).Resources)
		// Nomad refuses a size that is out of bounds.
		within := func(n *int, limit int) int { return min(max(value(n), 0), limit) }
		proxy := &nomad.Task{Resources: &nomad.Resources{
			CPU:       new(cmp.Or(within(asked.CPU, maxCPU), 250)),
			MemoryMB:  new(cmp.Or(within(asked.MemoryMB, maxMemory), 128)),
			SecretsMB: new(within(asked.SecretsMB, maxMemory)),
		}}
		if connect.SidecarService != nil {
			proxy.Lifecycle = &nomad.TaskLifecycle{Hook: nomad.TaskLifecycleHookPrestart, Sidecar: true}
		}
		tasks = append(tasks, proxy)
	}
	return tasks
}
