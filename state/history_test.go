package state

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func historyOf(t testing.TB, dropped uint64, count int, record func(i int) *Record) *View {
	view := &View{header: &Header{RecordsDropped: dropped}, firstHotRecord: dropped}
	for i := range count {
		encoded, err := record(i).MarshalVT()
		require.NoError(t, err)
		view.records = append(view.records, encoded)
	}
	return view
}

func TestHistoryPicksWhatDecodingEveryRecordWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string { return []string{"", "a", "b"}[random.IntN(3)] }
	for range 2000 {
		dropped := random.Uint64N(3)
		view := historyOf(t, dropped, random.IntN(12), func(int) *Record {
			return &Record{Namespace: name(), JobId: name(), ParentId: name(), Queue: name(), Tenant: name(), Priority: random.Int32N(2)}
		})
		q := HistoryQuery{From: []uint64{0, random.Uint64N(16), math.MaxUint64}[random.IntN(3)], Reverse: random.IntN(2) == 0}
		if random.IntN(2) == 0 {
			q.Namespace, q.Queue, q.Tenant = name(), name(), name()
		}
		if random.IntN(2) == 0 {
			barred := [3]string{name(), name(), name()}
			q.Reaches = func(namespace, queue, tenant string) bool {
				return namespace != barred[0] && queue != barred[1] && tenant != barred[2]
			}
		}

		var want, got []uint64
		for i, encoded := range view.records {
			r, number := decodeRecord(encoded), dropped+uint64(i)
			inRange := number == q.From || number < q.From == q.Reverse
			if inRange && (q.Reaches == nil || q.Reaches(r.Namespace, r.Queue, r.Tenant)) &&
				slices.Contains([]string{"", r.Namespace}, q.Namespace) && slices.Contains([]string{"", r.Queue}, q.Queue) && slices.Contains([]string{"", r.Tenant}, q.Tenant) {
				want = append(want, number)
			}
		}
		if q.Reverse {
			slices.Reverse(want)
		}
		for number := range view.History(q) {
			got = append(got, number)
		}
		require.Equal(t, want, got, "%+v", q)
	}
}

func busyHistory(t testing.TB, count int) *View {
	return historyOf(t, 0, count, func(i int) *Record {
		return &Record{
			Namespace: "default", JobId: fmt.Sprintf("sweep/dispatch-1790000000-%08x", i), ParentId: "sweep", Queue: "default", Tenant: fmt.Sprint("team-", i%20),
			Priority: 50, Count: 1, CpuMhz: 100, MemoryMb: 300, SubmitTime: 1 << 60, StartTime: 1 << 60, FinishTime: 1 << 60, Choice: &Choice{},
		}
	})
}

func countQuietTenant(view *View) (count int) {
	quiet := func(_, _, tenant string) bool { return tenant == "quiet" }
	for range view.History(HistoryQuery{From: math.MaxUint64, Reverse: true, Queue: "default", Reaches: quiet}) {
		count++
	}
	return count
}

func TestRecordsThatArePassedOverAreNotDecoded(t *testing.T) {
	view := busyHistory(t, 1000)
	require.Less(t, testing.AllocsPerRun(1, func() { countQuietTenant(view) }), 100.0, "for 1,000 records of 20 tenants")
}

// BenchmarkQuietTenant looks through a full history for a tenant that has no record in it.
func BenchmarkQuietTenant(b *testing.B) {
	view := busyHistory(b, 1_000_000)
	b.Run("History", func(b *testing.B) {
		for b.Loop() {
			require.Zero(b, countQuietTenant(view))
		}
	})
	// The least that the generated decoder could cost: it reuses one record, and filters nothing.
	b.Run("DecodingAll", func(b *testing.B) {
		for record := new(Record); b.Loop(); {
			for _, encoded := range view.records {
				record.Reset()
				must(record.UnmarshalVT(encoded))
			}
		}
	})
}
