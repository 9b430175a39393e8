//go:build e2e && linux

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// xargs keeps no record at all, and so is the most that a queue could do.
type xargs struct{ t testing.TB }

func xargsUsable() error { return exec.Command("xargs", "--version").Run() }

func xargsVersion(t testing.TB) string {
	version, err := exec.Command("xargs", "--version").Output()
	require.NoError(t, err)
	return firstLine(string(version))
}

func startXargs(t testing.TB, _ string) runner { return xargs{t} }

func (x xargs) pids() []int { return nil }

func (x xargs) run(jobs, slots int, command ...string) time.Duration {
	loop := exec.Command("xargs", append([]string{"-n1", fmt.Sprint("-P", slots)}, command...)...)
	loop.Stdin = strings.NewReader(strings.Repeat("task\n", jobs))
	began := time.Now()
	require.NoError(x.t, loop.Run())
	return time.Since(began)
}

func (x xargs) runArray(tasks, slots int, command ...string) time.Duration {
	return x.run(tasks, slots, command...)
}
