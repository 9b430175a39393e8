package jobspec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// checker validates a copy of a job, with its defaults filled in.
type checker struct {
	file   string
	places places
	// The job, and the group and task being checked, if any.
	j *nomad.Job
	g *nomad.TaskGroup
	t *nomad.Task

	faults, warnings hcltext.Faults
	needs            []need
	hasStreams       bool
}

func newChecker(f *File) *checker {
	c := &checker{file: f.name, places: maps.Clone(f.places)}
	c.j = copier{places: c.places, inPlace: f.spare}.job(f.Job)
	forgetServerFields(c.j)
	if c.places == nil {
		fillDefaults(c.j)
		return c
	}
	before := policiesOf(c.j)
	fillDefaults(c.j)
	// Filling in defaults makes new policies, which take the places of those written.
	for i, policy := range policiesOf(c.j) {
		if place := c.places[before[i]]; place != nil {
			c.places[policy] = place
		}
	}
	return c
}

func policiesOf(job *nomad.Job) (policies []any) {
	for _, group := range job.TaskGroups {
		policies = append(policies, group.RestartPolicy, cmp.Or(group.ReschedulePolicy, job.Reschedule))
		for _, task := range group.Tasks {
			policies = append(policies, task.RestartPolicy)
		}
	}
	return policies
}

// about places a message at a field of owner, or else as near to it as is known.
func (c *checker) about(owner any, field, message string) hcltext.Fault {
	where := hcl.Range{Filename: c.file}
	for _, candidate := range []any{owner, c.t, c.g, c.j} {
		if place := c.places[candidate]; place != nil {
			where = place.header
			if exact, ok := place.fields[field]; ok {
				where = exact
			}
			break
		}
	}
	if c.t != nil {
		message = fmt.Sprintf("task %.80q: %s", c.t.Name, message)
	}
	if c.g != nil && (c.t == nil || where.Start.Line == 0) {
		message = fmt.Sprintf("group %.80q: %s", *c.g.Name, message)
	}
	return hcltext.Fault{File: where.Filename, Line: where.Start.Line, Message: message}
}

func (c *checker) failf(owner any, field, format string, args ...any) {
	if len(c.faults) < maxFaults {
		c.faults = append(c.faults, c.about(owner, field, field+": "+fmt.Sprintf(format, args...)))
	}
}

func (c *checker) must(owner any, field string, err error) {
	if err != nil {
		c.failf(owner, field, "%v", err)
	}
}

func (c *checker) warn(owner any, field, message string) {
	c.warnings = append(c.warnings, c.about(owner, field, field+": "+message))
}

func (c *checker) oneOf(owner any, field, word string, choices ...string) {
	if !slices.Contains(choices, word) {
		c.failf(owner, field, "%s", hcltext.NotOneOf(word, choices...))
	}
}

func (c *checker) between(owner any, field string, n, least, most int) {
	if n < least || n > most {
		c.failf(owner, field, "must be from %d to %d, not %d", least, most, n)
	}
}

func (c *checker) duration(owner any, field string, d time.Duration) {
	if d < 0 || d > hcltext.MaxDuration {
		c.failf(owner, field, "must be from 0s to %s, not %v", hcltext.FormatDuration(hcltext.MaxDuration), d)
	}
}

func (c *checker) refuse(owner any, field string, present bool, why string) {
	if present {
		c.failf(owner, field, "%s", why)
	}
}

const servicesOnly = "this block is for service jobs: remove it"

func (c *checker) job() {
	j := c.j
	c.must(j, "id", CheckID(*j.ID))
	if *j.Name != *j.ID {
		c.must(j, "name", state.CheckName(*j.Name))
	}
	c.must(j, "namespace", state.CheckName(*j.Namespace))
	c.must(j, "node_pool", state.CheckName(*j.NodePool))
	batch := *j.Type == nomad.JobTypeBatch
	if *j.Type == nomad.JobTypeService {
		c.failf(j, "type", `usher runs batch jobs, and a job with no type is a service: add type = "batch"`)
	} else if !batch {
		c.failf(j, "type", `usher runs batch jobs, not %.40q: write type = "batch"`, *j.Type)
	}
	c.between(j, "priority", *j.Priority, 1, MaxPriority)
	for _, pattern := range j.Datacenters {
		if _, err := path.Match(pattern, ""); err != nil || state.CheckName(pattern) != nil {
			c.failf(j, "datacenters", `%.80q is not a name or a pattern such as "eu-*"`, pattern)
		}
	}
	c.refuse(j, "update", batch && j.Update != nil, servicesOnly)
	c.refuse(j, "migrate", batch && j.Migrate != nil, servicesOnly)
	c.refuse(j, "multiregion", j.Multiregion != nil, "usher has one region: remove this block")
	if *j.AllAtOnce {
		c.warn(j, "all_at_once", `has no effect here: to start all allocations together, set meta usher_gang = "true"`)
	}
	if *j.Region != nomad.GlobalRegion {
		c.warn(j, "region", "has no effect here: the job runs wherever its queue's allocator does")
	}
	c.meta(j, j.Meta, inJob)
	c.placement(j, j.Constraints, j.Affinities, j.Spreads)
	c.parent()

	c.refuse(j, "group", len(j.TaskGroups) == 0, "the job has nothing to run: add a group with a task")
	if len(j.TaskGroups) > maxGroups {
		c.failf(j, "group", "a job has at most %d groups", maxGroups)
		return
	}
	names, total := map[string]bool{}, 0
	for _, c.g = range j.TaskGroups {
		c.refuse(c.g, "name", names[*c.g.Name], "another group has this name")
		names[*c.g.Name] = true
		total += min(*c.g.Count, MaxCount)
		c.group()
	}
	c.pipeline()
	c.g = nil
	if gang, _ := parseBool(cmp.Or(j.Meta[MetaGang], "false")); gang {
		c.need(j, "meta."+MetaGang, needsGangs, "")
		c.refuse(j, "meta."+MetaGang, slices.ContainsFunc(j.TaskGroups, c.startsInTurn), "a gang starts all at once, so it can have neither stages nor "+MetaThrottle)
		if total > maxGang {
			c.failf(j, "meta."+MetaGang, "a gang has at most %d allocations, not %d", maxGang, total)
		}
	}
}

func (c *checker) meta(owner any, meta map[string]string, at level) {
	c.must(owner, "meta", checkMetaSize(meta))
	for key, text := range meta {
		if err := checkMetaEntry(key, text, at); err != nil {
			c.must(owner, "meta."+key, err)
		}
	}
}

// parent checks what makes a job a parent, and what relates it to other jobs.
func (c *checker) parent() {
	j := c.j
	for _, key := range afterKeys {
		ids, _ := parseJobIDs(j.Meta[key])
		if slices.Contains(ids, *j.ID) {
			c.failf(j, "meta."+key, "a job cannot wait for itself: name another job")
		}
	}
	c.contradictions(j, j.Meta)
	c.refuse(j, "meta."+MetaNotifyOn, j.Meta[MetaNotifyOn] != "" && j.Meta[MetaNotify] == "", "say whom to tell, with "+MetaNotify)
	if j.Periodic != nil || j.ParameterizedJob != nil {
		c.parentDependencies(j)
	}
	_, capped := j.Meta[MetaMaxRunning]
	c.refuse(j, "meta."+MetaMaxRunning, capped && j.Periodic == nil && j.ParameterizedJob == nil,
		"this caps the children of a periodic or parameterized job, and this job is neither")
	c.refuse(j, "periodic", j.Periodic != nil && j.ParameterizedJob != nil, "a job cannot be both periodic and parameterized: remove one of the blocks")
	if p := j.Periodic; p != nil {
		c.periodic(p)
	}
	if p := j.ParameterizedJob; p != nil {
		c.oneOf(p, "payload", p.Payload, "optional", "required", "forbidden")
		if len(p.MetaRequired)+len(p.MetaOptional) > maxMetaKeys {
			c.failf(j, "parameterized", "lists more than %d meta keys", maxMetaKeys)
			return
		}
		for field, keys := range map[string][]string{"meta_required": p.MetaRequired, "meta_optional": p.MetaOptional} {
			for _, key := range keys {
				if err := checkMetaKey(key, inTask); err != nil {
					c.failf(p, field, "a dispatch cannot set %.80q: %v", key, err)
				} else if field == "meta_optional" && slices.Contains(p.MetaRequired, key) {
					c.failf(p, field, "%q is in meta_required too: keep it in one", key)
				}
			}
		}
	}
}

func (c *checker) parentDependencies(j *nomad.Job) {
	if dependencies := dependenciesOf(j.Meta); len(dependencies) > maxParentDependencies {
		key := MetaAfter
		if j.Meta[key] == "" {
			key = MetaAfterAny
		}
		c.failf(j, "meta."+key, "each child would wait for %d jobs, and the limit is %d: have one plain job wait for them all, and name that one here",
			len(dependencies), maxParentDependencies)
	}
}

func (c *checker) periodic(p *nomad.PeriodicConfig) {
	c.oneOf(p, "SpecType", *p.SpecType, nomad.PeriodicSpecCron)
	field := "crons"
	if *p.Spec != "" {
		field = "cron"
		c.refuse(p, field, len(p.Specs) > 0, "set either cron or crons, not both")
	}
	list := crons(p)
	if len(list) == 0 || len(list) > maxCrons {
		c.failf(p, field, `must hold 1 to %d expressions, such as ["0 3 * * *"]`, maxCrons)
		return
	}
	for _, text := range list {
		_, err := parseCron(text)
		c.must(p, field, err)
	}
	_, err := LoadZone(*p.TimeZone)
	c.must(p, "time_zone", err)
}

func crons(p *nomad.PeriodicConfig) []string {
	if value(p.Spec) != "" {
		return []string{*p.Spec}
	}
	return p.Specs
}
