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
	queues map[string]*tiers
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
	kept := make(map[string]*tiers, len(queues))
	for name, tenants := range queues {
		kept[name] = cmp.Or(l.queues[name], new(tiers))
		kept[name].add(sample{at, largest(tenants)})
	}
	l.queues = kept
}

func largest(tenants []*api.Tenant) []reading {
	slices.SortFunc(tenants, func(a, b *api.Tenant) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name)) })
	readings := make([]reading, min(len(tenants), tenantsPerSample))
	for i := range readings {
		readings[i] = reading{tenants[i].Name, tenants[i].Share, tenants[i].Due}
	}
	return readings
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

// History returns the last span of a queue's samples, for one tenant or, if that is empty, for the largest.
func (l *Log) History(queue, tenant string, span time.Duration) *api.ShareHistory {
	samples := l.samples(queue, span)
	names := []string{tenant}
	if tenant == "" {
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
	t := l.queues[queue]
	if t == nil {
		return nil
	}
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
