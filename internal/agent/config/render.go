package config

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// Render writes a queue as HCL that parses to a queue with the same Digest.
// Settings that are off are left out; defaults that are in force are shown.
func Render(q *state.QueueConfig) string {
	var w writer
	fmt.Fprintf(&w, "queue %s {\n", hcltext.Quote(q.Name))
	tenantBy := tenantByWords[q.TenantOwnerKey]
	if q.TenantMetaKey != "" {
		tenantBy = "meta." + q.TenantMetaKey
	}
	w.set("tenant_by", hcltext.Quote(tenantBy), true)
	w.set("shared_tenant", hcltext.Quote(q.SharedTenant), q.TenantMetaKey != "" || q.FoldUnlisted || q.SharedTenant != NewQueue("").SharedTenant)
	w.set("fold_unlisted", q.FoldUnlisted, q.FoldUnlisted)
	w.set("time_zone", hcltext.Quote(q.TimeZone.GetName()), q.TimeZone != nil)
	w.set("half_life", hcltext.Quote(formatMs(q.HalfLifeMs)), true)
	w.set("lookahead", hcltext.Quote(formatMs(q.LookaheadMs)), true)
	w.set("backfill", hcltext.Quote(strings.ToLower(q.Backfill.String())), true)
	w.set("backfill_depth", q.BackfillDepth, q.BackfillDepth != 0)
	w.set("overdue_after", hcltext.Quote(formatMs(q.OverdueAfterMs)), true)
	w.set("learn_run_times", false, q.FixedRunTimes)
	w.set("default_time_limit", hcltext.Quote(formatMs(q.DefaultTimeLimitMs)), q.DefaultTimeLimitMs != 0)
	w.set("max_time_limit", hcltext.Quote(formatMs(q.MaxTimeLimitMs)), q.MaxTimeLimitMs != 0)
	w.set("max_priority", q.MaxPriority, q.MaxPriority != 0)
	w.set("start_timeout", hcltext.Quote(formatMs(q.StartTimeoutMs)), true)
	w.set("claim_retention", hcltext.Quote(formatMs(q.ClaimRetentionMs)), true)
	if q.Allocator != nil {
		w.block("allocator "+hcltext.Quote(q.Allocator.Name), func() { w.body(q.Allocator) })
	}
	for _, pool := range q.Pools {
		w.block("resource "+hcltext.Quote(pool.Name), func() { w.set("count", pool.Count, true) })
	}
	if q.Prices != nil {
		w.block("price", func() {
			for _, price := range q.Prices {
				w.set(price.Name, price.Count, true)
			}
		})
	}
	for _, weight := range q.Weights {
		w.block("weight "+hcltext.Quote(weight.Name), func() {
			w.set("plugin", hcltext.Quote(weight.Plugin.GetName()), cmp.Or(weight.Plugin.GetName(), weight.Name) != weight.Name)
			w.set("weight", formatNumber(weight.Weight), true)
			w.body(weight.Plugin)
		})
	}
	if p := q.Preemption; p != nil {
		w.block("preemption", func() {
			w.set("min_runtime", hcltext.Quote(formatMs(p.MinRuntimeMs)), true)
			w.set("grace", hcltext.Quote(formatMs(p.GraceMs)), true)
			w.set("priority_gap", p.PriorityGap, true)
			w.set("notify", hcltext.Quote(p.Notify), p.Notify != "")
		})
	}
	w.tenants(q)
	w.WriteString("}\n")
	return string(hclwrite.Format(w.Bytes()))
}

type writer struct{ bytes.Buffer }

func (w *writer) set(name string, value any, wanted bool) {
	if wanted {
		fmt.Fprintf(w, "%s = %v\n", name, value)
	}
}

func (w *writer) block(header string, fill func()) {
	fmt.Fprintf(w, "\n%s {\n", header)
	start := w.Len()
	if fill(); w.Len() == start {
		w.Truncate(start - len("\n"))
	}
	w.WriteString("}\n")
}

func (w *writer) body(plugin *state.Plugin) {
	if body := strings.Trim(plugin.GetBody(), " \t\n"); body != "" {
		w.WriteString(body + "\n")
	}
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func formatMs(ms int64) string { return hcltext.FormatDuration(state.Duration(ms)) }

// Redact returns a copy of a queue with a comment in place of the body of each plugin's block, which may hold secrets.
func Redact(q *state.QueueConfig, comment string) *state.QueueConfig {
	q, comment = proto.CloneOf(q), "\n# "+comment+"\n"
	if q.Allocator != nil {
		q.Allocator.Body = comment
	}
	for _, weight := range q.Weights {
		weight.Plugin.Body = comment
	}
	return q
}
