package agent_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func get(t *testing.T, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func TestMetricsAreDocumentedAndNameNoJobOrTenant(t *testing.T) {
	t.Parallel()
	p := process{testbinary.StartAgent(t, weightedQueue(1, "")), t, testbinary.TempDir(t)}
	for i := range 3 {
		p.submit(fmt.Sprint("unique-job-", i), fmt.Sprint("unique-tenant-", i), "")
		p.MustRun("job", "wait", fmt.Sprint("unique-job-", i))
	}
	p.submit("unique-holder", "a", "gate")
	p.submit("unique-waiter", "a", "")

	for _, series := range []string{
		`usher_queue_placed{queue="default"} 4`, `usher_queue_running{queue="default"} 1`, `usher_queue_waiting{queue="default"} 1`,
		`usher_allocation_ended{queue="default",state="succeeded"} 3`,
	} {
		awaitSeries(t, p.Agent, series)
	}
	text := get(t, p.Address()+"/v1/metrics?format=prometheus")
	assert.NotContains(t, text, "unique")

	manual, err := os.ReadFile("../../website/content/reference/metrics.md")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`# TYPE (usher_\w+)`).FindAllStringSubmatch(text, -1) {
		if name := match[1]; !regexp.MustCompile(`^usher_(raft|runtime|autopilot)_`).MatchString(name) {
			assert.Contains(t, string(manual), "`"+name+"`")
		}
	}

	var summary struct{ Gauges []struct{ Name string } }
	testbinary.Wait(t, "the gauges in JSON", func() bool {
		require.NoError(t, json.Unmarshal([]byte(get(t, p.Address()+"/v1/metrics")), &summary))
		return strings.Contains(fmt.Sprint(summary), "usher.queue.waiting")
	})
}

func TestShutdownEndsBlockingQueriesAndPlugins(t *testing.T) {
	t.Parallel()
	a := agenttest.Start(t, "")
	sent, ended := make(chan struct{}, 2), make(chan struct{})
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { sent <- struct{}{} }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), http.MethodGet, a.URL+"/v1/jobs?index=1000000&wait=10m", nil)
	require.NoError(t, err)
	go func() {
		defer close(ended)
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	<-sent
	require.NoError(t, a.Server.Settle(t.Context(), "default"))
	require.Len(t, a.Plugins().Status(), 4)

	require.NoError(t, a.Shutdown(t.Context()))
	<-ended
	assert.Empty(t, a.Plugins().Status())
	assert.NoError(t, a.Err())
}
