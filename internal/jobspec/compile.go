package jobspec

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/state"
)

// Compiled is a valid job, ready to register.
type Compiled struct {
	Namespace string
	ID        string
	Spec      *state.Spec
	// Work is the same for runs of the same work.
	Work uint64
	// Private is set for a parameterized job that others must not dispatch.
	Private bool
	// Warnings name what the job asks for that has no effect.
	Warnings []string

	checked *checker
}

var growthWords = []string{
	state.RetryPolicy_CONSTANT:    "constant",
	state.RetryPolicy_EXPONENTIAL: "exponential",
	state.RetryPolicy_FIBONACCI:   "fibonacci",
}

// Compile validates a job and derives its Spec, leaving the job as it is. The
// error holds every fault, one to a line.
func Compile(job *nomad.Job) (*Compiled, error) { return (&File{Job: job}).Compile() }

// Consume is Compile for a job that was decoded for the purpose. It spoils the job, to save copying it.
func Consume(job *nomad.Job) (*Compiled, error) { return (&File{Job: job, spare: true}).Compile() }

// Compile is the function of that name, with each fault's file and line.
func (f *File) Compile() (*Compiled, error) {
	if f.Job == nil {
		return nil, errors.New("there is no job")
	}
	c := newChecker(f)
	if c.job(); len(c.faults) > 0 {
		return nil, c.faults.Err()
	}
	compiled := &Compiled{Namespace: *c.j.Namespace, ID: *c.j.ID, Spec: specOf(c.j), Work: workOf(c.j), Private: c.j.ParameterizedJob != nil && isPrivate(c.j), checked: c}
	var err error
	if compiled.Spec.Source, err = encodeSource(c.j); err != nil {
		c.must(c.j, "config", err)
	} else if size := compiled.Spec.SizeVT(); size > maxSpecBytes {
		c.failf(c.j, "job", "takes %d KiB to store, above the limit of %d: fetch large files with an artifact or from a shared path", size>>10, maxSpecBytes>>10)
	}
	if len(c.faults) > 0 {
		return nil, c.faults.Err()
	}
	for _, warning := range c.warnings {
		compiled.Warnings = append(compiled.Warnings, warning.String())
	}
	return compiled, nil
}

// specOf takes a job that has passed the checker, so that its meta parses.
func specOf(job *nomad.Job) *state.Spec {
	spec := &state.Spec{
		Name:         *job.Name,
		Queue:        *job.NodePool,
		Priority:     int32(*job.Priority),
		Meta:         state.Pairs(job.Meta),
		Dependencies: dependenciesOf(job.Meta),
		Groups:       make([]*state.Group, len(job.TaskGroups)),
		Digests:      make([]uint64, len(job.TaskGroups)),
	}
	if text, set := job.Meta[MetaGang]; set {
		spec.Gang, _ = parseBool(text)
	}
	if text, set := job.Meta[MetaMaxRunning]; set {
		spec.MaxRunning, _ = parseMaxRunning(text)
	}
	if text, set := job.Meta[MetaBegin]; set {
		begin, _ := parseBegin(text)
		spec.BeginTime = begin.UnixNano()
	}
	if receiver := job.Meta[MetaNotify]; receiver != "" {
		spec.Notify = &state.Notify{Receiver: receiver, OnlyFailure: job.Meta[MetaNotifyOn] == "failure"}
	}
	for i, group := range job.TaskGroups {
		spec.Groups[i], spec.Digests[i] = groupOf(job, group), digest(job, group)
		spec.Groups[i].After = stageDependenciesOf(job, group)
	}
	if p := job.ParameterizedJob; p != nil {
		spec.Parameterized = Parameters(p)
	}
	if p := job.Periodic; p != nil {
		spec.Periodic = Timetable(p)
	}
	return spec
}

// dependenciesOf lists each job once. One that is in both keys must succeed.
func dependenciesOf(meta map[string]string) (dependencies []*state.Dependency) {
	for _, key := range afterKeys {
		ids, _ := parseJobIDs(meta[key])
		for _, id := range ids {
			if !slices.ContainsFunc(dependencies, func(d *state.Dependency) bool { return d.JobId == id }) {
				dependencies = append(dependencies, &state.Dependency{JobId: id, AnyOutcome: key == MetaAfterAny, OnFailure: key == MetaAfterFailure})
			}
		}
	}
	return dependencies
}

func groupOf(job *nomad.Job, g *nomad.TaskGroup) *state.Group {
	group := &state.Group{Name: *g.Name, Count: int32(*g.Count)}
	group.SetSize(GroupSize(g))
	addHardware(group, g.Tasks)
	group.Pooled = pooledBy(job, g)
	group.Array = IndicesOf(job, g).String()
	if text := cmp.Or(g.Meta[MetaThrottle], job.Meta[MetaThrottle]); text != "" {
		group.Throttle, _ = parseMaxRunning(text)
	}
	limit := value(g.MaxRunDuration)
	if text := cmp.Or(g.Meta[MetaTimeLimit], job.Meta[MetaTimeLimit]); limit == 0 && text != "" {
		limit, _ = parseTimeLimit(text)
	}
	group.TimeLimitMs = milliseconds(limit)
	if !slices.Contains(job.Datacenters, "*") {
		group.Datacenters = job.Datacenters
	}
	constraints := slices.Concat(job.Constraints, g.Constraints)
	for _, task := range g.Tasks {
		constraints = append(constraints, task.Constraints...)
	}
	group.Constraints = constraintsOf(constraints)
	if p := restartPolicy(g); *p.Attempts > 0 {
		group.Restart = &state.RetryPolicy{
			Attempts:   int32(*p.Attempts),
			IntervalMs: milliseconds(*p.Interval),
			DelayMs:    milliseconds(*p.Delay),
			Persist:    *p.Mode == "delay",
		}
	}
	if p := g.ReschedulePolicy; *p.Attempts > 0 || *p.Unlimited {
		group.Reschedule = &state.RetryPolicy{
			Attempts:   int32(*p.Attempts),
			IntervalMs: milliseconds(*p.Interval),
			DelayMs:    milliseconds(*p.Delay),
			Growth:     state.RetryPolicy_Growth(slices.Index(growthWords, *p.DelayFunction)),
			MaxDelayMs: milliseconds(*p.MaxDelay),
			Unlimited:  *p.Unlimited,
		}
	}
	return group
}

func constraintsOf(written []*nomad.Constraint) (constraints []*state.Constraint) {
	for _, k := range written {
		if !isVoid(k) {
			constraints = append(constraints, &state.Constraint{Left: k.LTarget, Operator: k.Operand, Right: k.RTarget})
		}
	}
	return constraints
}

// milliseconds rounds up, so that a tiny limit does not become none.
func milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// digest covers what a group's tasks do. It leaves out how many run, when,
// where, for how long and how often, so that changing those reruns nothing.
func digest(job *nomad.Job, group *nomad.TaskGroup) uint64 {
	g := *group
	g.Count, g.MaxRunDuration, g.RestartPolicy, g.ReschedulePolicy = nil, nil, nil, nil
	g.Constraints, g.Affinities, g.Spreads, g.Tasks = nil, nil, nil, nil
	g.Meta = make(map[string]string, len(job.Meta)+len(group.Meta))
	maps.Copy(g.Meta, job.Meta)
	maps.Copy(g.Meta, group.Meta)
	maps.DeleteFunc(g.Meta, func(key, _ string) bool {
		rule, own := usherKeys[key]
		return own && rule.deepest < inTask && key != MetaArray
	})

	e := newEncoder()
	defer e.release()
	e.item(reflect.ValueOf(&g))
	for _, task := range group.Tasks {
		t := *task
		t.RestartPolicy, t.Constraints, t.Affinities = nil, nil, nil
		e.item(reflect.ValueOf(&t))
	}
	sum := sha256.Sum256(e.out)
	return binary.BigEndian.Uint64(sum[:])
}
