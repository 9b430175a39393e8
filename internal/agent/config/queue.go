package config

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// These keep a score within the broker's fixed-point range.
const (
	MaxWeights   = 16
	MaxWeightSum = 1_000_000
)

const (
	maxPriority = 100
	maxGrace    = 24 * time.Hour
)

var (
	label         = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	backfillWords = []string{
		state.QueueConfig_SHORTEST: "shortest",
		state.QueueConfig_PRIORITY: "priority",
		state.QueueConfig_OFF:      "off",
	}
)

// defaultQueue has usage outweigh age and run time together, so that neither an
// old flood nor a reputation for short jobs keeps a tenant ahead of an idle one.
const defaultQueue = `queue "default" {
  backfill  = "priority"
  half_life = "7d"
  allocator "local" {}
  weight "age" {
    weight  = 20
    max_age = "3d"
  }
  weight "usage" { weight = 60 }
  weight "runtime" { weight = 30 }
}
`

// DefaultQueue returns the queue that a server runs when it is given none.
func DefaultQueue() *state.QueueConfig {
	queues, err := ParseQueues("built-in", []byte(defaultQueue))
	if err != nil {
		panic(err)
	}
	return queues[0]
}

// NewQueue returns what an empty queue block stands for.
func NewQueue(name string) *state.QueueConfig {
	return &state.QueueConfig{
		Name:             name,
		SharedTenant:     "shared",
		HalfLifeMs:       (24 * time.Hour).Milliseconds(),
		LookaheadMs:      (10 * time.Minute).Milliseconds(),
		OverdueAfterMs:   (24 * time.Hour).Milliseconds(),
		StartTimeoutMs:   (5 * time.Minute).Milliseconds(),
		ClaimRetentionMs: time.Hour.Milliseconds(),
	}
}

// ForServer returns the queue, or a copy that runs on the local allocator if it names none.
func ForServer(queue *state.QueueConfig) *state.QueueConfig {
	if queue.Allocator != nil {
		return queue
	}
	queue = clone(queue)
	queue.Allocator = &state.Plugin{Name: "local"}
	return queue
}

func readQueue(name string, s *section) *state.QueueConfig {
	s.checkLabel("queue", name)
	q := NewQueue(name)
	s.milliseconds("half_life", &q.HalfLifeMs, time.Millisecond)
	s.milliseconds("lookahead", &q.LookaheadMs, 0)
	if word := ""; s.choice("backfill", &word, backfillWords...) {
		q.Backfill = state.QueueConfig_Backfill(slices.Index(backfillWords, word))
	}
	number(s, "backfill_depth", &q.BackfillDepth, 0, math.MaxInt32)
	s.milliseconds("overdue_after", &q.OverdueAfterMs, 0)
	learn := true
	s.boolean("learn_run_times", &learn)
	q.FixedRunTimes = !learn
	s.milliseconds("default_time_limit", &q.DefaultTimeLimitMs, 0)
	s.milliseconds("max_time_limit", &q.MaxTimeLimitMs, 0)
	if q.MaxTimeLimitMs > 0 && q.DefaultTimeLimitMs > q.MaxTimeLimitMs {
		s.failf("default_time_limit", "must be at most max_time_limit, which is %s", formatMs(q.MaxTimeLimitMs))
	}
	number(s, "max_priority", &q.MaxPriority, 0, maxPriority)
	s.milliseconds("start_timeout", &q.StartTimeoutMs, time.Millisecond)
	s.milliseconds("claim_retention", &q.ClaimRetentionMs, time.Millisecond)
	if q.ClaimRetentionMs < 2*q.StartTimeoutMs {
		s.failf("claim_retention", "%s must be at least twice start_timeout, which is %s, or a task could start twice",
			formatMs(q.ClaimRetentionMs), formatMs(q.StartTimeoutMs))
	}
	s.named("allocator", func(name string, s *section) {
		s.checkLabel("allocator", name)
		if q.Allocator != nil {
			s.faults.Addf(s.header, "a queue has one allocator, and this one has %q already: declare another queue", q.Allocator.Name)
		}
		q.Allocator = s.plugin(name)
	})
	readPools(q, s)
	readPrices(q, s)
	readWeights(q, s)
	readTenancy(q, s)
	readTimeZone(q, s)
	readPreemption(q, s)
	return q
}

func readWeights(q *state.QueueConfig, s *section) {
	var sum float64
	s.named("weight", func(name string, s *section) {
		s.checkLabel("weight", name)
		weight, plugin := &state.Weight{Name: name}, name
		number(s, "weight", &weight.Weight, -MaxWeightSum, MaxWeightSum)
		if s.body.Attributes["weight"] == nil {
			s.faults.Addf(s.header, "weight %q does not say how much it counts: add a line such as weight = 10", name)
		}
		if s.str("plugin", &plugin) && !label.MatchString(plugin) {
			s.failf("plugin", "%q must be a plugin's name, not a path: usher looks for usher-weight-NAME in plugin_dir", plugin)
		}
		weight.Plugin = s.plugin(plugin)
		if q.Weights = append(q.Weights, weight); len(q.Weights) == MaxWeights+1 {
			s.faults.Addf(s.header, "a queue has at most %d weights", MaxWeights)
		}
		before := sum
		if sum += math.Abs(weight.Weight); before <= MaxWeightSum && sum > MaxWeightSum {
			s.faults.Addf(s.header, "the weights' absolute values add up to more than %d: scale them all down", MaxWeightSum)
		}
	})
}

func readPreemption(q *state.QueueConfig, s *section) {
	s.block("preemption", func(s *section) {
		q.Preemption = &state.Preemption{MinRuntimeMs: (10 * time.Minute).Milliseconds(), GraceMs: state.DefaultGraceMs}
		s.milliseconds("min_runtime", &q.Preemption.MinRuntimeMs, 0)
		if s.milliseconds("grace", &q.Preemption.GraceMs, 0); q.Preemption.GraceMs > maxGrace.Milliseconds() {
			s.failf("grace", "must be at most %s", hcltext.FormatDuration(maxGrace))
		}
		number(s, "priority_gap", &q.Preemption.PriorityGap, 0, maxPriority)
		s.receiver(&q.Preemption.Notify)
	})
}

func (s *section) checkLabel(kind, name string) {
	if !label.MatchString(name) {
		s.faults.Addf(s.header, "%s %q: a name is up to 64 letters, digits, - and _, starting with a letter or digit", kind, name)
	}
}

// plugin hands the block's body to a plugin. The attributes read so far are
// usher's, and give way to spaces so that the plugin's errors name the right lines.
func (s *section) plugin(name string) *state.Plugin {
	start, end := s.header.End.Byte, s.end
	body := bytes.Clone(s.text[start:end])
	for _, own := range s.attributeNames {
		if attribute := s.body.Attributes[own]; attribute != nil {
			for i := attribute.SrcRange.Start.Byte - start; i < attribute.SrcRange.End.Byte-start; i++ {
				if body[i] != '\n' {
					body[i] = ' '
				}
			}
		}
	}
	s.acceptRest()
	return &state.Plugin{Name: name, Body: string(body), File: s.header.Filename, Line: int32(s.header.Start.Line)}
}
