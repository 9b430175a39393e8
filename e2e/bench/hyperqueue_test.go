//go:build e2e && linux

package bench

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

//go:embed testdata/run_hyperqueue.py
var hyperQueueDriver string

// hyperQueue is driven through its Python API, which holds the server and the worker too. It keeps no
// journal. Its server listens on every address, so it has a network of its own.
type hyperQueue struct{ t testing.TB }

func hyperQueueUsable() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	if err := exec.Command(*pythonFlag, "-c", "import hyperqueue").Run(); err != nil {
		return fmt.Errorf("%s cannot import hyperqueue: %w", *pythonFlag, err)
	}
	return nil
}

func hyperQueueVersion(t testing.TB) string {
	version, err := exec.Command(*pythonFlag, "-c", "from importlib.metadata import version; print(version('hyperqueue'))").Output()
	require.NoError(t, err)
	return "HyperQueue " + firstLine(string(version))
}

func startHyperQueue(t testing.TB, _ string) runner { return hyperQueue{t} }

func (h hyperQueue) pids() []int { return nil }

func (h hyperQueue) run(jobs, slots int, command ...string) time.Duration {
	return h.drive(jobs, 1, slots, command)
}

func (h hyperQueue) runArray(tasks, slots int, command ...string) time.Duration {
	return h.drive(1, tasks, slots, command)
}

func (h hyperQueue) drive(jobs, tasks, slots int, command []string) time.Duration {
	driver := exec.Command(*pythonFlag, append([]string{"-c", hyperQueueDriver, fmt.Sprint(jobs), fmt.Sprint(tasks), fmt.Sprint(slots)}, command...)...)
	var printed, complaints strings.Builder
	driver.Dir, driver.Stdout, driver.Stderr = testbinary.TempDir(h.t), &printed, &complaints
	driver.Env = append(os.Environ(), "TQDM_DISABLE=1")
	err := newNetwork(h.t).enter(func() error {
		if err := exec.Command("ip", "link", "set", "lo", "up").Run(); err != nil {
			return err
		}
		return driver.Run()
	})
	require.NoError(h.t, err, complaints.String())
	words := strings.Fields(printed.String()) // The server describes itself first.
	require.NotEmpty(h.t, words)
	seconds, err := strconv.ParseFloat(words[len(words)-1], 64)
	require.NoError(h.t, err)
	return time.Duration(seconds * float64(time.Second))
}
