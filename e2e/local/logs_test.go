//go:build e2e

package local_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func sequence(from, to int) []byte {
	var text []byte
	for i := from; i <= to; i++ {
		text = append(strconv.AppendInt(text, int64(i), 10), '\n')
	}
	return text
}

// reader is a command whose output is read only when the test says so.
type reader struct {
	t      *testing.T
	out    io.Reader
	stderr bytes.Buffer
	wait   func() error
}

func startReader(t *testing.T, a *testbinary.Agent, args ...string) *reader {
	cmd := testbinary.Command(a.Dir, args...)
	r := &reader{t: t, wait: cmd.Wait}
	cmd.Env, cmd.Stderr = append(cmd.Env, "USHER_ADDR="+a.Address()), &r.stderr
	var err error
	r.out, err = cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return r
}

func (r *reader) expect(want []byte) {
	r.t.Helper()
	got := make([]byte, len(want))
	n, _ := io.ReadFull(r.out, got)
	require.True(r.t, bytes.Equal(want, got), "got %d bytes that start %.40q; want %d that start %.40q", n, got, len(want), want)
}

func (r *reader) expectEnd() {
	r.t.Helper()
	rest, _ := io.ReadAll(r.out)
	require.NoError(r.t, r.wait(), &r.stderr)
	require.Zero(r.t, len(rest))
	require.NotContains(r.t, r.stderr.String(), "dropped")
}

func TestAFollowerGetsEveryByteAndOthersAreToldWhatIsGone(t *testing.T) {
	t.Parallel()
	a := testbinary.StartAgent(t, "")
	want := sequence(1, 20_000_000)
	follower := startReader(t, a, "run", "-wait", "-name", "loud", "--", "seq", "20000000")
	follower.expect(want[:2])
	a.MustRun("job", "wait", "loud")
	follower.expect(want[2:])
	follower.expectEnd()

	const dropped = 7 * 10 << 20 // Of 17 files, 10 are kept.
	notice := fmt.Sprintf("dropped the first %d bytes of stdout", dropped)
	var late testbinary.Result
	testbinary.Wait(t, "rotation to catch up", func() bool {
		late = a.Run("job", "logs", "loud")
		return strings.Contains(late.Stderr, notice)
	})
	require.True(t, late.Stdout == string(want[dropped:]))
	require.Equal(t, testbinary.Result{Stdout: "20000000\n"}, a.Run("job", "logs", "-n", "1", "loud"))
}

func TestFollowersResumeAtTheRightByteAfterAFailover(t *testing.T) {
	t.Parallel()
	servers := []*testbinary.Agent{testbinary.NewAgent(t), testbinary.NewAgent(t), testbinary.NewAgent(t)}
	shared := testbinary.TempDir(t)
	for _, a := range servers {
		a.Configure(fmt.Sprintf("server {\nbootstrap_expect = 3\nretry_join = [%q, %q, %q]\n}\nqueue \"default\" {\nallocator \"local\" { work_dir = %q }\n}\n",
			servers[0].RaftAddress(), servers[1].RaftAddress(), servers[2].RaftAddress(), shared))
		a.Start()
	}
	servers[0].WaitForLeader()
	i := slices.IndexFunc(servers, func(a *testbinary.Agent) bool { return a.RaftAddress() == servers[0].Leader() })
	leader, other := servers[i], servers[(i+1)%3]
	testbinary.Wait(t, "the queue", func() bool { return other.Run("queue", "jobs").ExitCode == 0 })

	// What it prints while there is no leader is more than its log keeps.
	script := `seq 10; until [ -e "$0/go" ]; do sleep 0.05; done; seq 11 15000000`
	attached := startReader(t, other, "run", "-wait", "-name", "loud", "--", "sh", "-c", script, shared)
	attached.expect(sequence(1, 10))
	whole, tail := startReader(t, other, "job", "logs", "-f", "loud"), startReader(t, other, "job", "logs", "-f", "-n", "2", "loud")
	whole.expect(sequence(1, 10))
	tail.expect(sequence(9, 10))

	leader.Kill()
	require.NoError(t, os.WriteFile(filepath.Join(shared, "go"), nil, 0o600))
	rest := sequence(11, 15_000_000)
	for _, follower := range []*reader{attached, whole, tail} {
		follower.expect(rest)
		follower.expectEnd()
	}
}
