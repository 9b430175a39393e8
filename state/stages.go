package state

import "slices"

// IsPipeline reports whether some of the spec's groups wait for others.
func (s *Spec) IsPipeline() bool {
	return slices.ContainsFunc(s.Groups, func(g *Group) bool { return g.After != nil })
}

// HasMore reports whether the job has something left to place, now or once a stage's turn has come.
func (j *Job) HasMore() bool {
	return j.Queued() || !j.abandoned() && slices.ContainsFunc(j.Progress, func(p *Progress) bool { return p.Gate == Progress_WAITING })
}

// openStages brings the gates of a job that is being written up to date. They follow
// from its progress alone, so a retry or an update needs no rules of its own for them.
func (tx *transaction) openStages(before, job *Job) {
	if !job.Spec.IsPipeline() || job.IsParent() || job.Finished() || job.abandoned() {
		return
	}
	s, wasQueued := stages{job, make([]bool, len(job.Progress))}, job.Queued()
	for group := range job.Progress {
		s.settle(group)
	}
	if before != nil && !wasQueued && job.Queued() {
		// What an earlier stage waited has bought that stage its start.
		job.WaitedMs = 0
		tx.evaluate(job, Evaluation_DEPENDENCY)
	}
}

type stages struct {
	*Job
	settled []bool
}

// stageEnd is what a stage means to those that follow it.
type stageEnd int

const (
	stageUnfinished stageEnd = iota
	stageSucceeded
	stageFailed
	stageNotNeeded
)

func (s stages) settle(group int) stageEnd {
	if !s.settled[group] {
		s.settled[group] = true
		if gate := s.gate(group); gate != s.Progress[group].Gate {
			s.editProgress(group).Gate = gate
		}
	}
	switch p := s.Progress[group]; {
	case p.live() > 0 || p.Gate == Progress_WAITING || s.Unplaced(group) > 0:
		return stageUnfinished
	case p.Gate == Progress_NOT_NEEDED:
		return stageNotNeeded
	case p.Gate == Progress_SKIPPED || p.Failure != nil || p.Marks.Unsuccessful() > 0:
		return stageFailed
	}
	return stageSucceeded
}

func (s stages) gate(group int) Progress_Gate {
	if s.Progress[group].Next > 0 && s.Left(group) == 0 {
		return Progress_OPEN // It has had its turn.
	}
	gate, watches, failureSeen, failurePossible := Progress_OPEN, false, false, false
	for _, after := range s.Spec.Groups[group].After {
		switch end := s.settle(int(after.Group)); {
		case after.OnFailure:
			watches, failureSeen, failurePossible = true, failureSeen || end == stageFailed, failurePossible || end == stageUnfinished
		case end == stageUnfinished:
			gate = Progress_WAITING
		case after.AnyOutcome:
		case end == stageNotNeeded:
			gate = max(gate, Progress_NOT_NEEDED)
		case end == stageFailed:
			gate = max(gate, Progress_SKIPPED)
		}
	}
	switch {
	case !watches || failureSeen:
		return gate
	case failurePossible:
		return Progress_WAITING
	}
	return max(gate, Progress_NOT_NEEDED)
}
