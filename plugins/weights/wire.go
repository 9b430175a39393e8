package weights

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/plugins/weights/weightspb"
)

func encodeInstant(now Instant) *weightspb.Instant {
	return &weightspb.Instant{QueueMs: now.Queue.UnixMilli(), WallMs: now.Wall.UnixMilli()}
}

func decodeInstant(now *weightspb.Instant) Instant {
	return Instant{Queue: time.UnixMilli(now.GetQueueMs()).UTC(), Wall: time.UnixMilli(now.GetWallMs()).UTC()}
}

// jobEncoder keeps its messages from one batch to the next.
type jobEncoder struct{ messages []*weightspb.Job }

var jobEncoders = sync.Pool{New: func() any { return new(jobEncoder) }}

func (e *jobEncoder) encode(jobs []Job, withMeta bool) []*weightspb.Job {
	for len(e.messages) < len(jobs) {
		e.messages = append(e.messages, new(weightspb.Job))
	}
	for i := range jobs {
		from, to := &jobs[i], e.messages[i]
		to.Id, to.Namespace, to.Tenant = from.ID, from.Namespace, from.Tenant
		to.Priority, to.Size, to.Count = int32(from.Priority), from.Size, int64(from.Count)
		to.TimeLimitMs, to.WaitedMs = from.TimeLimit.Milliseconds(), from.Waited.Milliseconds()
		to.CpuMhz, to.MemoryMb, to.Resources = from.CPU, from.MemoryMB, from.Resources
		to.ExpectedRunTimeMs = from.ExpectedRunTime.Milliseconds()
		if to.Meta = nil; withMeta {
			to.Meta = from.Meta
		}
	}
	return e.messages[:len(jobs)]
}

func decodeJob(job *weightspb.Job) Job {
	return Job{
		ID: job.Id, Namespace: job.Namespace, Tenant: job.Tenant, Meta: job.Meta,
		Priority: int(job.Priority), Size: job.Size, Count: int(job.Count), CPU: job.CpuMhz, MemoryMB: job.MemoryMb, Resources: job.Resources,
		TimeLimit: milliseconds(job.TimeLimitMs), ExpectedRunTime: milliseconds(job.ExpectedRunTimeMs), Waited: milliseconds(job.WaitedMs),
	}
}

func encodeTenant(tenant Tenant) *weightspb.Tenant {
	p := cmp.Or(tenant.Policy, &Policy{})
	return &weightspb.Tenant{
		Name: tenant.Name, Path: p.Path, Shares: p.Shares, MaxRunning: int32(p.MaxRunning), MaxQueued: int32(p.MaxQueued), MaxPriority: int32(p.MaxPriority),
		Quota: p.Quota, Guarantee: p.Guarantee, Budget: p.Budget, BudgetLeft: p.BudgetLeft,
	}
}

// decodeTenant takes one of which only the name is told for one at the top, with a single share.
func decodeTenant(t *weightspb.Tenant) Tenant {
	policy := &Policy{
		Path: t.Path, Shares: cmp.Or(t.Shares, 1), MaxRunning: int(t.MaxRunning), MaxQueued: int(t.MaxQueued), MaxPriority: int(t.MaxPriority),
		Quota: t.Quota, Guarantee: t.Guarantee, Budget: t.Budget, BudgetLeft: t.BudgetLeft,
	}
	if len(policy.Path) == 0 {
		policy.Path = []string{t.Name}
	}
	return Tenant{Name: t.Name, Policy: policy}
}

func encodeAnswers(n int, answer func(i int) Answer) *weightspb.ScoreResponse {
	slab, encoded := make([]weightspb.Answer, n), make([]*weightspb.Answer, n)
	points := make([]float64, 0, 4*n)
	for i := range n {
		from, to := answer(i), &slab[i]
		if from.Err != nil {
			to.Error = cmp.Or(from.Err.Error(), "no reason given")
		}
		if from.AskAgain > 0 {
			to.AskAgainMs = max(from.AskAgain.Milliseconds(), 1)
		}
		start := len(points)
		for _, p := range from.Curve {
			points = append(points, p.X, p.Y)
		}
		to.Points, to.Reason = points[start:], from.Reason
		encoded[i] = to
	}
	return &weightspb.ScoreResponse{Answers: encoded}
}

// decodeAnswer returns an answer with either an error or a valid, clamped curve.
func decodeAnswer(from *weightspb.Answer) Answer {
	answer := Answer{Reason: from.Reason}
	if from.AskAgainMs > 0 {
		answer.AskAgain = max(milliseconds(from.AskAgainMs), time.Second)
	}
	if from.Error != "" {
		answer.Err = errors.New(from.Error)
		return answer
	}
	if len(from.Points)%2 != 0 {
		answer.Err = fmt.Errorf("%w: the curve has an x without a y", ErrInvalidCurve)
		return answer
	}
	c := make(curve.Curve, len(from.Points)/2)
	for i := range c {
		c[i] = curve.Point{X: from.Points[2*i], Y: from.Points[2*i+1]}
	}
	if err := c.Validate(); err != nil {
		answer.Err = fmt.Errorf("%w: %w", ErrInvalidCurve, err)
		return answer
	}
	answer.Curve = c.Clamp()
	return answer
}

func milliseconds(n int64) time.Duration {
	return time.Duration(min(n, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}
