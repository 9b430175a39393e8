package shares

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func queueOf(tenants ...*api.Tenant) map[string][]*api.Tenant {
	return map[string][]*api.Tenant{"default": tenants}
}

func TestEachSpanIsCoveredByABoundedNumberOfSamples(t *testing.T) {
	var log Log
	const end = 9 * 24 * time.Hour
	for at := time.Duration(0); at <= end; {
		log.record(at.Milliseconds(), queueOf(&api.Tenant{Name: "a", Share: float64(at) / float64(end), Due: 0.5}))
		// Only the last hours need every sample.
		if at += 2 * time.Second; at < end-2*time.Hour {
			at += 238 * time.Second
		}
	}
	for _, span := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, Longest} {
		history := log.History("default", span)
		first, last := history.Times[0], history.Times[len(history.Times)-1]
		assert.LessOrEqual(t, len(history.Times), samplesPerSpan+1, span)
		assert.InEpsilon(t, span, last.Sub(first), 0.02, span)
		assert.Equal(t, end.Milliseconds(), last.UnixMilli(), "every span ends with the latest sample")
		assert.InDelta(t, float64(first.UnixMilli())/float64(end.Milliseconds()), *history.Tenants[0].Share[0], 1e-6)
	}
}

func TestTheLargestTenantsAreKept(t *testing.T) {
	var log Log
	var tenants []*api.Tenant
	for i := range 100 {
		tenants = append(tenants, &api.Tenant{Name: fmt.Sprint(i), Share: float64(i) / 4950, Due: 0.01})
	}
	log.record(0, queueOf(tenants...))
	log.record(2000, queueOf(&api.Tenant{Name: "new", Share: 1, Due: 1}))

	history := log.History("default", time.Minute)
	require.Len(t, history.Tenants, tenantsPerAnswer)
	assert.Equal(t, api.ShareSeries{Name: "new", Share: []*float64{nil, new(1.0)}, Due: []*float64{nil, new(1.0)}}, history.Tenants[0])
	assert.Equal(t, "99", history.Tenants[1].Name)
	assert.Equal(t, []*float64{new(0.01), nil}, log.History("default", time.Minute, "68").Tenants[0].Due)
	assert.Equal(t, []*float64{nil, nil}, log.History("default", time.Minute, "67").Tenants[0].Due)
}

func TestTimesRiseEvenIfTheClockIsSetBack(t *testing.T) {
	var log Log
	for _, at := range []int64{10_000, 50_000, 30_000} {
		log.record(at, queueOf())
	}
	assert.Equal(t, []time.Time{time.Unix(10, 0).UTC(), time.Unix(30, 0).UTC()}, log.History("default", time.Minute).Times)
}

func TestADeletedQueueIsForgotten(t *testing.T) {
	var log Log
	log.record(0, queueOf(&api.Tenant{Name: "a"}))
	log.record(2000, nil)
	assert.Empty(t, log.History("default", time.Minute).Times)
}

func TestAYoungLogAnswersALongSpanInDetail(t *testing.T) {
	var log Log
	for at := range int64(30) {
		log.record(at*2000, queueOf())
	}
	assert.Len(t, log.History("default", Longest).Times, 30)
}

func TestASmallTenantFarOverItsDueIsKeptAndDated(t *testing.T) {
	var log Log
	sample := func(at int64, share float64) (small, large *api.Tenant) {
		small, large = &api.Tenant{Name: "small", Share: share, Due: 0.0001}, &api.Tenant{Name: "large", Share: 0.1, Due: 0.05}
		tenants := []*api.Tenant{small, large}
		for i := range 100 {
			tenants = append(tenants, &api.Tenant{Name: fmt.Sprint(i), Share: 0.008, Due: 0.009})
		}
		log.record(at, queueOf(tenants...))
		log.Date("default", tenants)
		return small, large
	}
	sample(2000, 0.001)
	small, _ := sample(4000, 0)
	assert.Zero(t, small.OverSince)
	sample(6000, 0.001)
	small, large := sample(8000, 0.001)
	assert.Equal(t, []any{int64(6), false, int64(2), true}, []any{small.OverSince.Unix(), small.OverLonger, large.OverSince.Unix(), large.OverLonger})
	assert.Equal(t, new(0.001), log.History("default", time.Minute, "small").Tenants[0].Share[3])
	assert.Equal(t, []string{"small", "large"}, MostOver([]*api.Tenant{large, small}))
}
