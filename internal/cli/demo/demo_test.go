package demo_test

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

// startDemo runs the demo with no terminal, and never as root.
func startDemo(t *testing.T, flags ...string) (*testbinary.Process, string) {
	dir := testbinary.TempDir(t)
	cmd := testbinary.Command(dir, append([]string{"demo"}, flags...)...)
	if os.Geteuid() == 0 {
		const nobody = 65534
		require.NoError(t, os.Chown(dir, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return testbinary.Start(t, cmd), dir
}

func assertNothingLeft(t *testing.T, dir string) {
	testbinary.Wait(t, "the demo's processes to end", func() bool { return len(testbinary.ProcessesUnder(dir)) == 0 })
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func waited(t *testing.T, output, label string) float64 {
	match := regexp.MustCompile(label + ` +([\d.]+)s`).FindStringSubmatch(output)
	require.NotNil(t, match, label)
	seconds, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return seconds
}

func TestChargingForGPUsLetsBOvertake(t *testing.T) {
	t.Parallel()
	demo, dir := startDemo(t, "-gpus")
	require.Zero(t, demo.Wait())
	output := demo.Output()

	assert.Less(t, waited(t, output, "GPUs charged"), waited(t, output, "GPUs free"))
	assert.Regexp(t, `(?s)queues behind \d+ of A's.*As usher comes`, output)
	assertNothingLeft(t, dir)
}

func TestWeightsLetBOvertake(t *testing.T) {
	t.Parallel()
	demo, dir := startDemo(t)
	require.Zero(t, demo.Wait())
	output := demo.Output()

	assert.Less(t, waited(t, output, "with weights"), waited(t, output, "without weights"))
	assert.Regexp(t, `queues behind \d+ of A's`, output)
	assert.Regexp(t, `(?s)with a score of 10\.00\..*with a score of 2\d\.\d\d\.`, output)
	assert.NotContains(t, output, "\x1b")
	assertNothingLeft(t, dir)
}

func TestInterruptCleansUp(t *testing.T) {
	t.Parallel()
	demo, dir := startDemo(t)
	demo.WaitFor("[A A A A]")
	demo.Signal(os.Interrupt)
	assert.Equal(t, 130, demo.Wait())
	assertNothingLeft(t, dir)
}

func TestTheDashboardsQueueIsBusyUntilInterrupted(t *testing.T) {
	t.Parallel()
	demo, dir := startDemo(t, "-ui")
	demo.WaitFor("Ctrl-C")
	address := regexp.MustCompile(`(http://\S+)/ui/`).FindStringSubmatch(demo.Output())
	require.NotNil(t, address, demo.Output())
	page, err := http.Get(address[0])
	require.NoError(t, err)
	page.Body.Close()
	assert.Equal(t, http.StatusOK, page.StatusCode)

	client, err := api.NewClient(api.Config{Address: address[1]})
	require.NoError(t, err)
	defer client.Close()
	testbinary.Wait(t, "jobs to wait while others have succeeded", func() bool {
		overview, err := client.Overview(t.Context(), "")
		require.NoError(t, err)
		succeeded, err := client.History(t.Context(), api.ListOptions{Filter: `Outcome == "succeeded"`})
		require.NoError(t, err)
		return overview.Waiting > 10 && len(succeeded.Entries) > 0
	})
	demo.Signal(os.Interrupt)
	assert.Zero(t, demo.Wait())
	assertNothingLeft(t, dir)
}
