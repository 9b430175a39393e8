package httpapi

import (
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
)

// planJob says what registering a job would change, and whether it would have to wait.
func (s *submissions) planJob(r *request) (any, error) {
	body, err := r.readTrial()
	if err != nil {
		return nil, err
	}
	command, warnings, err := s.server.Compile(r.Context(), leader.Registration{Job: body.Job})
	if err != nil {
		return nil, err
	}
	was, is, result, err := s.server.DryRun(r.Context(), command)
	if err != nil {
		return nil, err
	}
	job := command.GetRegisterJob()
	before, after := was.Job(job.Namespace, job.Id), is.Job(job.Namespace, job.Id)
	plan := &nomad.JobPlanResponse{
		JobModifyIndex: before.GetSpecIndex(), Warnings: strings.Join(slices.Concat(warnings, result.Warnings), "\n"),
		Annotations: &nomad.PlanAnnotations{DesiredTGUpdates: convert.DesiredUpdates(was, is, after)},
	}
	if body.Diff {
		if plan.Diff, err = convert.PlanDiff(before, after, plan.Annotations); err != nil {
			return nil, err
		}
	}
	if after.OnTimetable() {
		plan.NextPeriodicLaunch, _ = jobspec.NextLaunch(after.Spec.Periodic, time.Now())
	}
	if after.Queued() {
		// Jobs that are about to start must not count as waiting, nor their room as free.
		if err := s.server.Settle(r.Context(), after.Spec.Queue); err != nil {
			return nil, err
		}
		ranking, err := s.server.Ranking(r.Context(), after.Spec.Queue, 1)
		if err != nil {
			return nil, err
		}
		plan.FailedTGAllocs = convert.LeftWaiting(ranking, after, is)
	}
	r.setIndex(was.Header().Index)
	return plan, nil
}
