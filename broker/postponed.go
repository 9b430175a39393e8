package broker

import (
	"container/heap"
	"slices"
)

// postponed is what a weight that has fallen behind has yet to answer.
type postponed struct {
	jobs    newestFirst
	tenants []string
}

func (b *Broker) postpone(to *postponed, t ticket) {
	heap.Push(&to.jobs, t)
	// Jobs may come and go faster than the weight answers.
	if len(to.jobs) > 2*len(b.entries) {
		to.jobs = slices.DeleteFunc(to.jobs, ticket.void)
		heap.Init(&to.jobs)
	}
}

// Postponed returns a question about up to limit of the jobs or tenants whose answers
// were postponed, if any still wait. Decisions need not wait for it. The newest come
// first, so that a heap of jobs that the plugin chokes on holds up none that follow.
func (b *Broker) Postponed(name string, limit int) (Question, bool) {
	at := b.formula.find(name)
	if at < 0 {
		return Question{}, false
	}
	q, p := b.question(b.formula[at]), b.formula[at].postponed
	for len(p.jobs) > 0 && len(q.Jobs) < limit {
		if t := heap.Pop(&p.jobs).(ticket); !t.void() {
			b.include(&q, t.entry)
		}
	}
	rest := max(0, len(p.tenants)-limit)
	q.Tenants, p.tenants = slices.Clone(p.tenants[rest:]), p.tenants[:rest]
	for _, name := range q.Tenants {
		q.BudgetsLeft = append(q.BudgetsLeft, b.budgetLeft(name))
	}
	if len(p.jobs) == 0 {
		p.jobs = nil
	}
	return q, q.Len() > 0
}

// newestFirst is a heap.
type newestFirst []ticket

func (h newestFirst) Len() int           { return len(h) }
func (h newestFirst) Less(i, j int) bool { return h[i].entry.sequence > h[j].entry.sequence }
func (h newestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *newestFirst) Push(item any)     { *h = append(*h, item.(ticket)) }

func (h *newestFirst) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = ticket{}, (*h)[:last]
	return t
}
