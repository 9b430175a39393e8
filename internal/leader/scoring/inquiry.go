package scoring

import (
	"context"
	"sync"
	"time"

	"github.com/usher/usher/broker"
)

// patience is how long decisions wait for a weight to answer about so many jobs, or about the next jobsAtOnce of them.
func patience(jobs int) time.Duration {
	return time.Second + time.Duration(min(jobs, jobsAtOnce))*4*time.Millisecond
}

// inquiry is a question that decisions wait for.
type inquiry struct {
	done chan struct{}

	mu      sync.Mutex
	wanted  int
	answers []broker.Answer
	// headway is when another jobsAtOnce answers were last complete.
	headway   time.Time
	abandoned bool
}

func (p *Panel) inquire(ctx context.Context, m *member, question broker.Question, skew time.Duration) *inquiry {
	in := &inquiry{done: make(chan struct{}), wanted: question.Len(), answers: make([]broker.Answer, 0, question.Len())}
	if m.behind {
		return in
	}
	p.leaving.Go(func() {
		defer close(in.done)
		for given := range m.ask(ctx, question, skew) {
			if !in.add(given) {
				return
			}
		}
	})
	return in
}

// add reports whether more answers are of use.
func (in *inquiry) add(given []broker.Answer) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.abandoned {
		return false
	}
	if in.answers = append(in.answers, given...); len(given) > 0 && len(in.answers)%jobsAtOnce == 0 {
		in.headway = time.Now()
	}
	return true
}

// await returns the answers once all are in, or those that are when patience has run out.
func (in *inquiry) await(began time.Time, thorough, behind bool) []broker.Answer {
	if thorough {
		<-in.done
	}
	for {
		in.mu.Lock()
		left := patience(in.wanted) - min(time.Since(began), time.Since(in.headway))
		in.abandoned = behind || left <= 0 || len(in.answers) == in.wanted
		in.mu.Unlock()
		if in.abandoned {
			return in.answers
		}
		select {
		case <-in.done:
		case <-time.After(left):
		}
	}
}
