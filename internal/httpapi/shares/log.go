package shares

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// Longest is how far back a Log reaches.
const Longest = 7 * 24 * time.Hour

// A queue has a tier of so many samples for each of the spans, so its memory
// is bounded whatever the uptime and the number of tenants.
const (
	samplesPerSpan   = 300
	tenantsPerSample = 32
	tenantsPerAnswer = 8
)

var spans = [...]time.Duration{10 * time.Minute, time.Hour, 24 * time.Hour, Longest}

// Log holds samples of every queue's shares, in memory. Each server keeps its
// own from its copy of the state, so a new leader has the past already.
// The zero value is ready, and safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	queues map[string]*queueLog
}

type queueLog struct {
	tiers
	// began is the time of the first sample, and overSince that at which each tenant that is over its due went over.
	began     int64
	overSince map[string]int64
}

// tiers has samples for each of the spans, oldest first. The last is always the latest.
type tiers [len(spans)][]sample

type sample struct {
	// at is queue time, in milliseconds.
	at      int64
	tenants []reading
}

type reading struct {
	name       string
	share, due float64
}

// Follow samples the store until ctx is done. now gives queue time.
func (l *Log) Follow(ctx context.Context, store *state.Store, now func() int64) {
	for ctxtime.Sleep(ctx, spans[0]/samplesPerSpan) {
		l.Sample(store.View(), now())
	}
}

// Sample notes the shares of every queue at a queue time.
func (l *Log) Sample(view *state.View, at int64) {
	queues := map[string][]*api.Tenant{}
	for row := range view.Queues() {
		queues[row.Config.Name] = Tenants(view, row.Config, at)
	}
	l.record(at, queues)
}

// record also forgets the queues that are not there.
func (l *Log) record(at int64, queues map[string][]*api.Tenant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := make(map[string]*queueLog, len(queues))
	for name, tenants := range queues {
		q := cmp.Or(l.queues[name], &queueLog{began: at})
		overSince := map[string]int64{}
		for _, tenant := range tenants {
			if isOver(tenant) {
				overSince[tenant.Name] = cmp.Or(q.overSince[tenant.Name], at)
			}
		}
		q.add(sample{at, notable(tenants)})
		q.overSince, kept[name] = overSince, q
	}
	l.queues = kept
}

// notable picks the largest tenants, and those furthest over their due.
func notable(tenants []*api.Tenant) []reading {
	slices.SortFunc(tenants, func(a, b *api.Tenant) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	largest := slices.Clone(tenants[:min(len(tenants), tenantsPerSample)])
	slices.SortFunc(tenants, ByOveruse)
	furthest := slices.DeleteFunc(slices.Clone(tenants[:len(largest)]), func(t *api.Tenant) bool { return slices.Contains(largest, t) })
	var readings []reading
	for _, t := range append(largest, furthest...) {
		readings = append(readings, reading{t.Name, t.Share, t.Due})
	}
	return readings
}

// Date tells those of a queue's tenants that are over their due since when they have been.
func (l *Log) Date(queue string, tenants []*api.Tenant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[queue]
	if q == nil {
		return
	}
	for _, tenant := range tenants {
		if since, known := q.overSince[tenant.Name]; known && isOver(tenant) {
			tenant.OverSince, tenant.OverLonger = time.UnixMilli(since).UTC(), since == q.began
		}
	}
}

// add keeps the last sample of each step of time.
func (t *tiers) add(latest sample) {
	for i, span := range spans {
		step := span.Milliseconds() / samplesPerSpan
		t[i] = append(slices.DeleteFunc(t[i], func(s sample) bool {
			return s.at/step >= latest.at/step || s.at < latest.at-span.Milliseconds()
		}), latest)
	}
}

// History returns the last span of a queue's samples, for the named tenants or, with none, for the largest.
func (l *Log) History(queue string, span time.Duration, names ...string) *api.ShareHistory {
	samples := l.samples(queue, span)
	if len(names) == 0 {
		names = largestOver(samples)
	}
	history := &api.ShareHistory{Times: []time.Time{}, Tenants: []api.ShareSeries{}}
	for _, s := range samples {
		history.Times = append(history.Times, time.UnixMilli(s.at).UTC())
	}
	for _, name := range names {
		series := api.ShareSeries{Name: name, Share: make([]*float64, len(samples)), Due: make([]*float64, len(samples))}
		for i, s := range samples {
			if at := slices.IndexFunc(s.tenants, func(r reading) bool { return r.name == name }); at >= 0 {
				series.Share[i], series.Due[i] = new(rounded(s.tenants[at].share)), new(rounded(s.tenants[at].due))
			}
		}
		history.Tenants = append(history.Tenants, series)
	}
	return history
}

// rounded keeps an answer short.
func rounded(part float64) float64 { return math.Round(part*1e6) / 1e6 }

func (l *Log) samples(queue string, span time.Duration) []sample {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues[queue] == nil {
		return nil
	}
	t := &l.queues[queue].tiers
	tier, _ := slices.BinarySearch(spans[:], min(span, Longest))
	// In a server's first hours, a finer tier reaches as far back.
	for tier > 0 && t[tier-1][0].at <= t[tier][0].at {
		tier--
	}
	samples := t[tier]
	from := samples[len(samples)-1].at - span.Milliseconds()
	return slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.at < from })
}

func largestOver(samples []sample) []string {
	sums := map[string]float64{}
	for _, s := range samples {
		for _, r := range s.tenants {
			sums[r.name] += r.share
		}
	}
	names := slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a, b)) })
	return names[:min(len(names), tenantsPerAnswer)]
}
