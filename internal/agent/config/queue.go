package config

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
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
	maxPriority          = 100
	minShares, maxShares = 0.001, 1_000_000
)

var (
	label         = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	tenantByWords = []string{
		state.QueueConfig_NO_OWNER_KEY: "namespace",
		state.QueueConfig_USER:         "user",
		state.QueueConfig_GROUP:        "group",
	}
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
	readTenancy(q, s)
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

func readTenancy(q *state.QueueConfig, s *section) {
	if by := ""; s.str("tenant_by", &by) {
		if key, isMeta := strings.CutPrefix(by, "meta."); isMeta && isTenantName(key) {
			q.TenantMetaKey = key
		} else if word := slices.Index(tenantByWords, by); word >= 0 {
			q.TenantOwnerKey = state.QueueConfig_OwnerKey(word)
		} else {
			s.failf("tenant_by", `%q must be "namespace", "user", "group" or "meta.KEY", such as "meta.team"%s`, by, hcltext.Suggest(by, tenantByWords))
		}
	}
	if s.str("shared_tenant", &q.SharedTenant) && !isTenantName(q.SharedTenant) {
		s.failf("shared_tenant", "must be 1 to %d bytes, with no control character", state.MaxNameBytes)
	}
	s.boolean("fold_unlisted", &q.FoldUnlisted)
	s.block("tenant_defaults", func(s *section) { q.TenantDefaults = readPolicy("", nil, s) })
	s.named("tenant", func(name string, s *section) {
		if !isTenantName(name) {
			s.faults.Addf(s.header, "a tenant's name must be 1 to %d bytes, with no control character", state.MaxNameBytes)
		} else if name == "*" {
			s.faults.Addf(s.header, "a tenant's name is not a pattern: put limits for every tenant in tenant_defaults { ... }")
		}
		q.Tenants = append(q.Tenants, readPolicy(name, q.TenantDefaults, s))
	})
	slices.SortFunc(q.Tenants, func(a, b *state.TenantPolicy) int { return strings.Compare(a.Name, b.Name) })
}

// inherit returns the policy of a tenant whose block is empty.
func inherit(name string, defaults *state.TenantPolicy) *state.TenantPolicy {
	return &state.TenantPolicy{
		Name:        name,
		Shares:      cmp.Or(defaults.GetShares(), 1),
		MaxRunning:  defaults.GetMaxRunning(),
		MaxQueued:   defaults.GetMaxQueued(),
		MaxPriority: defaults.GetMaxPriority(),
		OpenJobs:    defaults.GetOpenJobs(),
	}
}

func readPolicy(name string, defaults *state.TenantPolicy, s *section) *state.TenantPolicy {
	policy := inherit(name, defaults)
	number(s, "shares", &policy.Shares, minShares, maxShares)
	number(s, "max_running", &policy.MaxRunning, 0, math.MaxInt32)
	number(s, "max_queued", &policy.MaxQueued, 0, math.MaxInt32)
	number(s, "max_priority", &policy.MaxPriority, 0, maxPriority)
	s.boolean("open_jobs", &policy.OpenJobs)
	return policy
}

func isTenantName(name string) bool { return state.CheckName(name) == nil }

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
