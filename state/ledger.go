package state

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/usher/usher/state/resource"
)

// The ledger is exact consumption by day. Nothing is ever collected from it.
var ledger = &tiered[LedgerPage]{
	hot: table[LedgerPage]{
		name: "ledger",
		key: func(p *LedgerPage) []byte {
			return appendKey(numbered(nil, uint64(p.FirstDay)), p.Queue, p.Tenant, p.Namespace, p.Owner)
		},
	},
	place:     func(*LedgerPage) keyspace { return ledgerPages },
	keyspaces: []keyspace{ledgerPages},
	codec:     protobuf((*LedgerPage).MarshalVT, (*LedgerPage).UnmarshalVT),
}

const daysPerPage = 32

// Entry is one line of the ledger. Several may have the same day and names, and then add up.
type Entry struct {
	Queue, Tenant, Namespace, Owner string
	*Consumption
}

// Ledger yields what was consumed from one day until just before another, in all queues. Live
// allocations count up to now, in queue time.
func (v *View) Ledger(from, until Day, now int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for entry := range v.entered(from, until) {
			if !yield(entry) {
				return
			}
		}
		for queue := range v.Queues() {
			for a := range v.LiveAllocations(queue.Config.Name) {
				if a.Nomination != nil {
					continue
				}
				for day := range a.consumption(queue.Config.TimeZone, max(0, now-a.PlacedAt)) {
					if day.within(from, until) && !yield(Entry{a.Queue, a.Tenant, a.Namespace, a.Owner.GetName(), day}) {
						return
					}
				}
			}
		}
	}
}

// entered is Ledger for the allocations that have ended.
func (v *View) entered(from, until Day) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		keys := span{numbered(nil, uint64(max(0, from-from%daysPerPage))), numbered(nil, uint64(max(0, until)))}
		for page := range ledger.scan(v, keys) {
			for _, day := range page.Days {
				if day.within(from, until) && !yield(Entry{page.Queue, page.Tenant, page.Namespace, page.Owner, day}) {
					return
				}
			}
		}
	}
}

func (c *Consumption) within(from, until Day) bool { return from <= Day(c.Day) && Day(c.Day) < until }

// heldUntil returns how long an allocation that is reported to have ended held its resources. The report
// may be late, as after an outage, so the engine's word on when the last task ended counts if it gives one.
func (a *Allocation) heldUntil(now, wall int64) int64 {
	if a.State() == Allocation_WITHDRAWN {
		return 0
	}
	first, last := int64(Never), int64(0)
	for _, task := range a.Status.Tasks {
		first, last = min(first, cmp.Or(task.StartTime, first)), max(last, cmp.Or(task.FinishTime, wall))
	}
	held := max(0, now-a.PlacedAt)
	if first > last {
		return held
	}
	// An engine whose clock is behind cannot make it less than the tasks ran.
	return min(held, max(held-time.Duration(wall-last).Milliseconds(), time.Duration(last-first).Milliseconds()))
}

// consumption splits so many milliseconds from an allocation's placement into days.
func (a *Allocation) consumption(zone *TimeZone, heldMs int64) iter.Seq[*Consumption] {
	return func(yield func(*Consumption) bool) {
		size, from := a.Load().Size, time.Duration(a.CreateTime).Milliseconds()
		for first, day, until := true, zone.DayOf(from), from+heldMs; first || from < until; first, day = false, day+1 {
			ms := max(0, min(until, zone.StartOf(day+1))-from)
			c := &Consumption{
				Day: int32(day), MillicoreMs: size.CPU * ms, MemoryMbMs: size.Memory * ms, GpuMs: size.Amount(resource.GPU) * ms,
				PriceMs: float64(float64(a.Price()) * float64(ms)),
			}
			if first && a.First {
				c.Jobs, c.WaitedMs, c.WorstWaitMs = 1, a.Choice.GetWaitedMs(), a.Choice.GetWaitedMs()
			}
			if from += ms; (ms > 0 || c.Jobs > 0) && !yield(c) {
				return
			}
		}
	}
}

// enter writes an allocation that has ended into the ledger.
func (tx *transaction) enter(config *QueueConfig, a *Allocation) {
	for day := range a.consumption(config.TimeZone, a.HeldMs) {
		page := &LedgerPage{FirstDay: day.Day - day.Day%daysPerPage, Queue: a.Queue, Tenant: a.Tenant, Namespace: a.Namespace, Owner: a.Owner.GetName()}
		before := ledger.get(&tx.View, ledger.hot.key(page))
		days := before.GetDays()
		at, found := slices.BinarySearchFunc(days, day.Day, func(c *Consumption, day int32) int { return cmp.Compare(c.Day, day) })
		rest := days[at:]
		if found {
			day.add(rest[0])
			rest = rest[1:]
		}
		page.Days = slices.Concat(days[:at], []*Consumption{day}, rest)
		ledger.write(tx, before, page)
	}
}

func (c *Consumption) add(other *Consumption) {
	c.Jobs, c.WaitedMs, c.WorstWaitMs = c.Jobs+other.Jobs, c.WaitedMs+other.WaitedMs, max(c.WorstWaitMs, other.WorstWaitMs)
	c.MillicoreMs, c.MemoryMbMs, c.GpuMs = c.MillicoreMs+other.MillicoreMs, c.MemoryMbMs+other.MemoryMbMs, c.GpuMs+other.GpuMs
	c.PriceMs += other.PriceMs
}
