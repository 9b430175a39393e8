package scoring

import (
	"context"
	"time"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/scheduler"
)

// catchUpStep is how long answers to postponed questions gather before the scheduler gets them.
const catchUpStep = 100 * time.Millisecond

// lateAnswers is one step of a weight's catching up.
type lateAnswers struct {
	question broker.Question
	answers  []broker.Answer
}

// postponing fills up the answers to a question with ones that are to follow.
func postponing(question broker.Question, answers []broker.Answer) []broker.Answer {
	for len(answers) < question.Len() {
		answers = append(answers, broker.Answer{Postponed: true, Reason: "the plugin has yet to answer"})
	}
	return answers
}

// catchUp gives the scheduler what the weights that are behind have answered
// since, and puts the next question to each in the background.
func (p *Panel) catchUp(ctx context.Context, s *scheduler.Scheduler, skew time.Duration) {
	for name, m := range *p.members.Load() {
		if late := m.late.Swap(nil); late != nil {
			s.Answer(late.question, late.answers)
			m.catchingUp = false
		}
		if m.catchingUp {
			continue
		}
		question, some := s.Postponed(name, jobsAtOnce)
		if m.behind, m.catchingUp = some, some; !some {
			continue
		}
		p.leaving.Go(func() {
			var answers []broker.Answer
			began := time.Now()
			for given := range m.ask(ctx, question, skew) {
				if answers = append(answers, given...); time.Since(began) > catchUpStep {
					break
				}
			}
			m.late.Store(&lateAnswers{question, postponing(question, answers)})
			wake.Nudge(p.changed)
		})
	}
}
