package config

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

const minShares, maxShares = 0.001, 1_000_000

var tenantByWords = []string{
	state.QueueConfig_NO_OWNER_KEY: "namespace",
	state.QueueConfig_USER:         "user",
	state.QueueConfig_GROUP:        "group",
}

// readTenancy comes after the pools, the prices and the weights.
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
	s.block("tenant_defaults", func(s *section) {
		q.TenantDefaults = inherit("", nil, false)
		readPolicy(q, q.TenantDefaults, s)
	})
	tree := treeReader{queue: q, lines: map[string]int{}}
	for _, weight := range q.Weights {
		tree.weightSum += math.Abs(weight.Weight)
	}
	tree.readChildren(nil, s)
	slices.SortStableFunc(q.Tenants, func(a, b *state.TenantPolicy) int { return strings.Compare(a.Name, b.Name) })
}

type treeReader struct {
	queue *state.QueueConfig
	// lines has where each name was first declared.
	lines     map[string]int
	weightSum float64
}

// readChildren reads the tenant blocks of a section. path is the tenants that it lies within.
func (t treeReader) readChildren(path []*state.TenantPolicy, s *section) {
	var children []*state.TenantPolicy
	s.named("tenant", func(name string, s *section) {
		if !t.checkHeader(name, len(path)+1, s) {
			s.acceptRest()
			return
		}
		hasChildren := slices.ContainsFunc(s.body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "tenant" })
		policy := inherit(name, t.queue.TenantDefaults, hasChildren)
		readPolicy(t.queue, policy, s)
		if len(path) > 0 {
			policy.Parent = path[len(path)-1].Name
		}
		checkGuarantee(policy, path, s)
		t.queue.Tenants, children = append(t.queue.Tenants, policy), append(children, policy)
		t.readChildren(append(slices.Clip(path), policy), s)
	})
	if len(path) > 0 {
		checkGuaranteeSum(path[len(path)-1], children, s)
	}
}

// checkHeader reports whether the block is worth reading.
func (t treeReader) checkHeader(name string, depth int, s *section) bool {
	switch line, repeated := t.lines[name]; {
	case depth > state.MaxDepth:
		s.faults.Addf(s.header, "tenants nest at most %d deep", state.MaxDepth)
		return false
	case !isTenantName(name):
		s.faults.Addf(s.header, "a tenant's name must be 1 to %d bytes, with no control character", state.MaxNameBytes)
	case name == "*":
		s.faults.Addf(s.header, "a tenant's name is not a pattern: put limits for every tenant in tenant_defaults { ... }")
	case repeated:
		s.faults.Addf(s.header, "tenant %q is already declared on line %d: a job names only its own tenant, so each name in a queue must be unique", name, line)
	case t.weightSum*float64(depth) > MaxWeightSum && t.weightSum*float64(depth-1) <= MaxWeightSum && depth > 1:
		s.faults.Addf(s.header, "with %d levels of tenants, the weights' absolute values may add up to at most %d: scale them all down", depth, MaxWeightSum/depth)
	default:
		t.lines[name] = s.header.Start.Line
	}
	return true
}

// inherit returns the policy of a tenant whose block sets nothing. A limit that
// is meant for each team would throttle a department, so one with children has none.
func inherit(name string, defaults *state.TenantPolicy, hasChildren bool) *state.TenantPolicy {
	policy := &state.TenantPolicy{Name: name, Shares: cmp.Or(defaults.GetShares(), 1), OpenJobs: defaults.GetOpenJobs(), HasChildren: hasChildren}
	if defaults != nil && !hasChildren {
		policy.MaxRunning, policy.MaxQueued, policy.MaxPriority = defaults.MaxRunning, defaults.MaxQueued, defaults.MaxPriority
		policy.Quota, policy.Guarantee, policy.Budget = defaults.Quota, defaults.Guarantee, defaults.Budget
	}
	return policy
}

func readPolicy(q *state.QueueConfig, policy *state.TenantPolicy, s *section) {
	number(s, "shares", &policy.Shares, minShares, maxShares)
	number(s, "max_running", &policy.MaxRunning, 0, math.MaxInt32)
	number(s, "max_queued", &policy.MaxQueued, 0, math.MaxInt32)
	number(s, "max_priority", &policy.MaxPriority, 0, maxPriority)
	s.boolean("open_jobs", &policy.OpenJobs)
	s.block("quota", func(s *section) { policy.Quota = readAmounts(q, s) })
	s.block("guarantee", func(s *section) { policy.Guarantee = readAmounts(q, s) })
	s.block("budget", func(s *section) { policy.Budget = readBudget(s) })
}

func isTenantName(name string) bool { return state.CheckName(name) == nil }

func (w *writer) tenants(q *state.QueueConfig) {
	if q.TenantDefaults != nil {
		w.block("tenant_defaults", func() { w.policy(q.TenantDefaults, nil) })
	}
	children := map[string][]*state.TenantPolicy{}
	for _, tenant := range q.Tenants {
		children[tenant.Parent] = append(children[tenant.Parent], tenant)
	}
	var below func(parent string)
	below = func(parent string) {
		for _, tenant := range children[parent] {
			w.block("tenant "+hcltext.Quote(tenant.Name), func() {
				w.policy(tenant, q.TenantDefaults)
				below(tenant.Name)
			})
		}
	}
	below("")
}

func (w *writer) policy(p, defaults *state.TenantPolicy) {
	inherited, shares := inherit(p.Name, defaults, p.HasChildren), cmp.Or(p.Shares, 1)
	w.set("shares", formatNumber(shares), shares != inherited.Shares)
	w.set("max_running", p.MaxRunning, p.MaxRunning != inherited.MaxRunning)
	w.set("max_queued", p.MaxQueued, p.MaxQueued != inherited.MaxQueued)
	w.set("max_priority", p.MaxPriority, p.MaxPriority != inherited.MaxPriority)
	w.set("open_jobs", p.OpenJobs, p.OpenJobs != inherited.OpenJobs)
	w.amounts("quota", p.Quota, inherited.Quota)
	w.amounts("guarantee", p.Guarantee, inherited.Guarantee)
	if !p.Budget.EqualVT(inherited.Budget) {
		w.block("budget", func() { w.budget(p.Budget) })
	}
}
