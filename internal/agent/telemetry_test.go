package agent_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func scrape(t *testing.T, agent *testbinary.Agent) string {
	response, err := http.Get(agent.Address() + "/v1/metrics?format=prometheus")
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}

func awaitSeries(t *testing.T, agent *testbinary.Agent, series string) {
	testbinary.Wait(t, series, func() bool { return strings.Contains(scrape(t, agent), "\n"+series) })
}

// crashAWeight kills one of the agent's own plugins.
func crashAWeight(t *testing.T, agent *testbinary.Agent) {
	var servers []api.ServerPlugins
	require.NoError(t, json.Unmarshal([]byte(agent.MustRun("plugin", "status", "-json")), &servers))
	for _, plugin := range servers[0].Running {
		if plugin.Name == "age" {
			require.Contains(t, testbinary.ProcessesUnder(agent.Dir), plugin.PID)
			require.NoError(t, syscall.Kill(plugin.PID, syscall.SIGKILL))
		}
	}
}

var (
	// selector is a metric's name, and perhaps the labels that it is asked for by.
	selector  = regexp.MustCompile(`\b((?:usher|process|go)_\w+)(\{[^}]*\})?`)
	labelName = regexp.MustCompile(`(\w+)=`)
	grouping  = regexp.MustCompile(`(?:by|without) \(([^)]*)\)`)
)

func TestTheDashboardAndTheAlertsUseWhatAServerEmits(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, weightedQueue(2, "")+"audit { enabled = true }\n")
	const private = "made-up"
	agent.MustRun("run", "-wait", "-name", private, "-meta", "team="+private, "-cpu", "100", "--", "sleep", "0.3")
	agent.Run("job", "status", private+"-too")
	agent.MustRun("queue", "pause")
	crashAWeight(t, agent)
	for _, series := range []string{
		`usher_plugin_restarts{plugin="age",queue="default"} 1`, `usher_queue_paused{queue="default"} 1`, `usher_queue_tenants{queue="default"} 1`,
		`usher_plugin_unhealthy{plugin="local",queue="default"} 0`, `usher_http_refused{status="404"}`, "usher_server_leader 1", "usher_server_voters_alive 1",
	} {
		awaitSeries(t, agent, series)
	}
	emitted := scrape(t, agent)
	assert.NotContains(t, emitted, private, "jobs and tenants are without bound")
	labelsOf := func(metric string) string {
		const fromScrape = "job= instance= cluster= "
		series := regexp.MustCompile(`(?m)^` + metric + `[{ ].*`).FindString(emitted)
		assert.NotEmpty(t, series, "no server emits %s", metric)
		return fromScrape + series
	}

	for _, file := range []string{"alerts.yml", "grafana.json"} {
		text, err := os.ReadFile("../../examples/monitoring/" + file)
		require.NoError(t, err)
		queries := regexp.MustCompile(`(?s)\bexpr"?: .*?(?:legendFormat|labels:)`).FindAllString(string(text), -1)
		require.Greater(t, len(queries), 10, file)
		for _, query := range queries {
			available := "job= instance= cluster= "
			for _, used := range selector.FindAllStringSubmatch(query, -1) {
				labels := labelsOf(used[1])
				available += labels
				for _, label := range labelName.FindAllString(used[2], -1) {
					assert.Contains(t, labels, label, query)
				}
			}
			for _, group := range grouping.FindAllStringSubmatch(query, -1) {
				for label := range strings.SplitSeq(group[1], ", ") {
					assert.Contains(t, available, label+"=", query)
				}
			}
		}
	}

	page, err := os.ReadFile("../../website/content/reference/metrics.md")
	require.NoError(t, err)
	for _, own := range regexp.MustCompile(`(?m)^# TYPE (usher_(?:queue|allocation|plugin|server|http|audit)_\w+)`).FindAllStringSubmatch(emitted, -1) {
		assert.True(t, strings.Contains(string(page), "`"+own[1]+"`"), "%s is not in the manual", own[1])
	}
}

func TestStatsdGetsFilteredMetricsWithNamedGauges(t *testing.T) {
	t.Parallel()
	statsd, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer statsd.Close()
	agent := testbinary.StartAgent(t, fmt.Sprintf(`telemetry {
  statsd_address = %q
  prefix_filter  = ["-usher.raft", "+usher.raft.commitTime"]
}`, statsd.LocalAddr()))
	agent.MustRun("run", "-wait", "true")

	require.NoError(t, statsd.SetReadDeadline(time.Now().Add(testbinary.Patience)))
	var received string
	for _, want := range []string{"usher.queue.placed.default:1.000000|c\n", "usher." + agent.Name + ".server.leader:1.000000|g\n", "usher.raft.commitTime:"} {
		for packet := make([]byte, 2048); !strings.Contains(received, want); {
			size, _, err := statsd.ReadFrom(packet)
			require.NoError(t, err, "waiting for %q", want)
			received += string(packet[:size])
		}
	}
	assert.NotContains(t, received, "raft.apply")
}
