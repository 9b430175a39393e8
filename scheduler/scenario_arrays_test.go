package scheduler_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// withTurns adds what makes parts of a job wait: a throttle, a time to begin, a failure to follow, or stages.
func (l line) withTurns(spec *state.Spec) *state.Spec {
	spec.Groups[0].Throttle = int32(l.number("throttle", 0))
	if begin := l.options["begin"]; begin != "" {
		spec.BeginTime = (epoch + l.duration(begin)) * 1e6
	}
	for _, id := range l.list("after-failure") {
		spec.Dependencies = append(spec.Dependencies, &state.Dependency{JobId: id, OnFailure: true})
	}
	if l.options["stages"] == "" {
		return spec
	}
	model := spec.Groups[0]
	spec.Groups = nil
	for _, stage := range l.list("stages") {
		names, group := strings.Split(stage, ":"), proto.CloneOf(model)
		group.Name = names[0]
		for _, name := range names[1:] {
			group.After = append(group.After, &state.StageDependency{
				Group: int32(spec.GroupIndex(strings.TrimLeft(name, "?!"))), AnyOutcome: name[0] == '?', OnFailure: name[0] == '!',
			})
		}
		spec.Groups = append(spec.Groups, group)
	}
	return spec
}

func retry(ids ...string) *state.Command {
	request := &state.RetryJobs{}
	for _, id := range ids {
		request.Jobs = append(request.Jobs, jobKey(id))
	}
	return &state.Command{Action: &state.Command_RetryJobs{RetryJobs: request}}
}

func stopIndexes(job *state.Job, group string, indexes ...int) *state.Command {
	bitmap := make([]byte, slices.Max(indexes)/8+1)
	for _, index := range indexes {
		bitmap[index/8] |= 1 << (index % 8)
	}
	return &state.Command{Action: &state.Command_StopIndexes{StopIndexes: &state.StopIndexes{Job: jobKey(job.Id), CheckIndex: job.SpecIndex, Group: group, Bitmap: bitmap}}}
}

// change returns nil for an update that the leader would refuse.
func (s *scenario) change(l line, name string) *state.Command {
	job := s.store.View().Job(state.DefaultNamespace, name)
	switch l.verb {
	case "retry":
		return retry(name)
	case "stop-index":
		var indexes []int
		for _, text := range l.list("index") {
			index, _ := strconv.Atoi(text)
			indexes = append(indexes, index)
		}
		return stopIndexes(job, job.Spec.Groups[0].Name, indexes...)
	}
	spec := proto.CloneOf(job.Spec)
	for _, group := range spec.Groups {
		if only := l.options["group"]; only != "" && only != group.Name {
			continue
		}
		group.Throttle, group.CpuMhz = int32(l.number("throttle", int64(group.Throttle))), l.number("cpu", group.CpuMhz)
		group.Cores = l.number("cores", group.Cores)
		if limit := l.options["limit"]; limit != "" {
			group.TimeLimitMs = l.duration(limit)
		}
	}
	if delayed := s.snapshot().DelayedBy(s.store.View(), job, spec); delayed != nil && !l.has("as-admin") {
		s.printf("refused: it would delay %s", delayed.Job.Id)
		return nil
	} else if nominee := scheduler.DelayedNominee(s.store.View(), job, spec); nominee != nil && !l.has("as-admin") {
		s.printf("refused: it would delay %s", nominee.JobId)
		return nil
	} else if scheduler.DrainOverrun(s.store.View(), job, spec) != nil && !l.has("as-admin") {
		s.printf("refused: it would run into a drain")
		return nil
	}
	return &state.Command{Action: &state.Command_AmendJob{AmendJob: &state.AmendJob{Job: jobKey(name), CheckIndex: job.SpecIndex, Spec: spec, MovesLimits: true}}}
}

func (s *scenario) showOutcomes(name string) {
	job := s.store.View().Job(state.DefaultNamespace, name)
	for i, p := range job.Progress {
		text := fmt.Sprintf("%s: %d succeeded, %d left", job.Spec.Groups[i].Name, p.Succeeded, job.Left(i))
		if p.Gate != state.Progress_OPEN {
			text += " (" + strings.ToLower(p.Gate.String()) + ")"
		}
		for reason, r := range p.Marks.GetReasons() {
			text += fmt.Sprintf("; %v %s", slices.Collect(p.Marks.Indexes(reason)), strings.TrimSpace(r.Failure.Outcome.Phrase()+" "+r.Failure.Message))
		}
		s.printf("%s", text)
	}
}
