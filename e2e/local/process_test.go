//go:build e2e

package local_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestATaskGetsTheSameWhateverTheServerInherited(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	t.Parallel()
	look := func(launch string) string {
		a := testbinary.NewAgent(t)
		a.Configure("")
		cmd := exec.Command("bash", "-c", launch+` usher agent -config "$0"`, a.ConfigFile)
		cmd.Dir, cmd.Env = a.Dir, append(testbinary.Environ(), "TMPDIR="+a.Dir)
		a.Process = testbinary.Start(t, cmd)
		a.WaitForLeader()
		return a.MustRun("run", "-wait", "--", "grep", "-E", "^(Umask|SigBlk|SigIgn|Cpus_allowed)", "/proc/self/status") +
			a.MustRun("run", "-wait", "--", "sh", "-c", `cd /proc/self; cat oom_score_adj personality timerslack_ns; ls fd; grep -v 'file locks' limits
				nice; ionice; chrt -p $$ | cut -d: -f2`)
	}
	odd := `mkdir gone; cd gone; rmdir ../gone; umask 077; echo 200 > /proc/self/oom_score_adj; echo 1 > /proc/self/timerslack_ns
		ulimit -S -n 200 -s 1024 -t 900 -f 900000 -u 9000 -l 0 -v 90000000; exec 7</dev/null 77</dev/null <&-; export TMPDIR=/no/where
		exec env --ignore-signal --block-signal taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') ionice -n 7 chrt -b 0 setarch -R`
	if os.Geteuid() == 0 { // Only root can undo this.
		odd += " nice -n 5"
	}
	require.Equal(t, look("exec"), look(odd))
}

func TestOrdinaryProgramsWork(t *testing.T) {
	t.Parallel()
	a := testbinary.StartAgent(t, "")
	a.MustRun("run", "-wait", "--", "python3", "-c", "import multiprocessing as m; m.Manager()")

	a.MustRun("run", "-wait", "-work-dir", a.Dir, "--", "bash", "-c", "seq 200000 > >(sort -r > out)")
	sorted, err := os.ReadFile(filepath.Join(a.Dir, "out"))
	require.NoError(t, err)
	require.Equal(t, len(sequence(1, 200_000)), len(sorted))

	untidy := a.Run("run", "-wait", "--", "sh", "-c", "sleep 600 &")
	require.Zero(t, untidy.ExitCode)
	require.Contains(t, untidy.Stderr, "a process that it left was killed after its kill_timeout of 5s")
}
