// Package usage adds up the ledger into the rows of a usage report.
package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// Query says what to report, and to whom.
type Query struct {
	api.UsageOptions
	Caller access.Caller
	// Now is queue time, up to which live allocations count, and Wall tells which day it is.
	Now  int64
	Wall time.Time
	// Pace, if set, is called before each entry. An error ends the report.
	Pace func() error
}

// names says which row an entry belongs to. By tenant, each queue has rows of its own.
var names = map[string]func(state.Entry) string{
	"tenant": func(e state.Entry) string { return e.Tenant },
	"user":   func(e state.Entry) string { return e.Owner },
	"queue":  func(e state.Entry) string { return e.Queue },
	"day":    func(e state.Entry) string { return state.Day(e.Day).String() },
}

// book is one queue's part of a report.
type book struct {
	config      *state.QueueConfig
	from, until state.Day
	// priced is what each tenant consumed, whether or not the report shows it.
	priced map[string]float64
	shown  sums
}

// Report returns the rows. Its errors, but for those of Pace, are faults in the query.
func Report(view *state.View, q Query) ([]api.UsageRow, error) {
	q.By = cmp.Or(q.By, "tenant")
	nameOf := names[q.By]
	if nameOf == nil {
		return nil, state.Refuse(state.ErrInvalid, "by cannot be %.40q: give tenant, user, queue or day", q.By)
	}
	period := Period{q.Since, q.Until, q.Month}
	books, all := map[string]*book{}, sums{}
	// No time zone is more than a day from UTC.
	today := state.DayOfDate(q.Wall.UTC())
	from, until, err := period.Days(today)
	if err != nil {
		return nil, state.Refuse(state.ErrInvalid, "%v", err)
	}
	for _, day := range []state.Day{today - 1, today + 1} {
		first, next, _ := period.Days(day)
		from, until = min(from, first), max(until, next)
	}
	for e := range view.Ledger(from, until, q.Now) {
		if q.Pace != nil {
			if err := q.Pace(); err != nil {
				return nil, fmt.Errorf("reading the ledger: %w", err)
			}
		}
		b := books[e.Queue]
		if b == nil {
			// The ledger outlives a queue.
			b = &book{config: cmp.Or(view.Queue(e.Queue).GetConfig(), &state.QueueConfig{Name: e.Queue}), priced: map[string]float64{}, shown: all}
			if b.from, b.until, _ = period.Days(b.config.TimeZone.DayOf(q.Wall.UnixMilli())); q.By == "tenant" {
				b.shown = sums{}
			}
			books[e.Queue] = b
		}
		if day := state.Day(e.Day); day < b.from || day >= b.until {
			continue
		}
		if b.priced[e.Tenant] += e.PriceMs; q.showsTenant(b.config, e.Tenant) && q.Caller.HasNamespace(e.Namespace) && (q.User == "" || q.User == e.Owner) {
			b.shown.of(nameOf(e)).add(sumOf(e.Consumption))
		}
	}
	rows := all.rows()
	for _, queue := range slices.Sorted(maps.Keys(books)) {
		if b := books[queue]; q.By == "tenant" && len(b.shown) > 0 {
			rows = append(rows, q.treeRows(b)...)
		}
	}
	return rows, nil
}

func (q *Query) showsTenant(config *state.QueueConfig, tenant string) bool {
	return (q.Queue == "" || q.Queue == config.Name) && q.Caller.Oversees(config, tenant) && (q.Tenant == "" || config.Within(tenant, q.Tenant))
}

// treeRows goes by today's tree. A tenant that has left it stands at the top.
func (q *Query) treeRows(b *book) (rows []api.UsageRow) {
	working := slices.Sorted(maps.Keys(b.priced))
	var whole float64
	subtrees := sums{}
	for _, tenant := range working {
		if whole += b.priced[tenant]; b.shown[tenant] != nil {
			for _, name := range b.config.Path(tenant) {
				subtrees.of(name).add(*b.shown[tenant])
			}
		}
	}
	// That a tenant used nothing is known only to whoever sees all of its work.
	withIdle := q.User == "" && len(q.Caller.Token.GetNamespaces()) == 0
	dues := shares.Dues(b.config, working)
	for _, name := range slices.Sorted(maps.Keys(dues)) {
		if !q.showsTenant(b.config, name) || subtrees[name] == nil && !withIdle {
			continue
		}
		policy, subtree := b.config.Policy(name), subtrees.of(name)
		row := api.UsageRow{
			Name: name, Queue: b.config.Name, Parent: policy.GetParent(), Depth: len(b.config.Path(name)) - 1,
			Consumption: b.shown.of(name).consumption(), Share: shares.Part(subtree.priceMs, whole), Due: dues[name],
		}
		if policy.GetHasChildren() {
			row.Subtree = new(subtree.consumption())
		}
		rows = append(rows, row)
	}
	return shares.InTreeOrder(rows, func(row api.UsageRow) (name, parent string) { return row.Name, row.Parent })
}
