//go:build e2e

// Package operations_test gives the files in examples/monitoring and examples/systemd to the programs that read them.
package operations_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s is not installed", program)
	}
	return exec.Command(program, args...)
}

// copyExample writes an example to dir, with each of some texts replaced by the next.
func copyExample(t *testing.T, name, dir string, replacements ...string) string {
	text, err := os.ReadFile("../../examples/" + name)
	require.NoError(t, err)
	path := filepath.Join(dir, filepath.Base(name))
	require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o644))
	return path
}

func TestEachAlertFiresForItsFaultAlone(t *testing.T) {
	output, err := command(t, "promtool", "test", "rules", "testdata/alerts_test.yml").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	unit := copyExample(t, "systemd/usher.service", t.TempDir(), "/usr/bin/usher", testbinary.Path())
	output, err := command(t, "systemd-analyze", "verify", unit).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.NotContains(t, string(output), "usher.service", "an unknown setting is only a warning")
}

func TestEveryPanelHasDataFromARealServer(t *testing.T) {
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", testbinary.FreePort(t))
	prometheus := command(t, "prometheus", "--web.listen-address", address, "--storage.tsdb.path", dir, "--config.file", dir+"/prometheus.yml")
	agent := testbinary.StartAgent(t, "")
	copyExample(t, "monitoring/alerts.yml", dir)
	copyExample(t, "monitoring/prometheus.yml", dir, "127.0.0.1:4747", fmt.Sprint("127.0.0.1:", agent.HTTPPort), "scrape_interval: 10s", "scrape_interval: 1s")
	testbinary.Start(t, prometheus).WaitFor("Server is ready")
	agent.MustRun("run", "-wait", "sleep", "1")
	agent.Run("job", "status", "nobody")

	text, err := os.ReadFile("../../examples/monitoring/grafana.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	variables := strings.NewReplacer("$cluster", "main", "$queue", "default", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := variables.Replace(target.Expr)
			// No plugin has restarted.
			testbinary.Wait(t, query, func() bool { return seriesOf(t, address, query) > 0 || strings.Contains(query, "plugin_restarts") })
		}
	}
}

func seriesOf(t *testing.T, prometheus, query string) int {
	response, err := http.Get("http://" + prometheus + "/api/v1/query?query=" + url.QueryEscape(query))
	require.NoError(t, err)
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []any }
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	require.Empty(t, answer.Error, query)
	return len(answer.Data.Result)
}
