package leader_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The sink belongs to the process, and other tests add series to it. So this looks for the names, and counts nothing.
func TestNoMetricSeriesIsNamedAfterAJobOrTenant(t *testing.T) {
	r := start(t, 2, allWeights)
	ids := numbered("one-of-a-kind", 6)
	for _, id := range ids {
		r.submit(job(id, id, quick))
	}
	r.awaitEnd(ids...)
	get := func(path string) string {
		response, err := http.Get(r.URL + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return strings.ReplaceAll(string(body), "_", "-")
	}
	for _, id := range ids {
		require.Contains(t, get("/v1/job/"+id), id)
	}
	series := get("/v1/metrics?format=prometheus")
	require.Contains(t, series, "usher-queue-placed")
	require.NotContains(t, series, "one-of-a-kind")
	for allocation := range r.Store.View().Allocations("", "") {
		require.NotContains(t, series, allocation.Id)
	}
}
