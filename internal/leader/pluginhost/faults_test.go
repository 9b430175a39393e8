package pluginhost

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/plugins/weights"
)

var half = weights.Job{ID: "half", Meta: map[string]string{"factor": "0.5"}}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 20*time.Millisecond)
}

func awaitChange(t *testing.T, w *Weight) {
	t.Helper()
	select {
	case <-w.Changed():
	case <-time.After(time.Minute):
		t.Fatal("the weight never signalled a change")
	}
}

func startRogue(t *testing.T, options Options, mode rogue.Mode) (*Host, *Weight, rogue.Plugin) {
	options.Dir = t.TempDir()
	plugin := rogue.Install(t, options.Dir, "rogue")
	plugin.Set(t, mode)
	h := newHost(t, options)
	return h, h.StartWeight(WeightSpec{Name: "rogue"}), plugin
}

func requireGone(t *testing.T, plugin rogue.Plugin) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) { assert.Zero(c, plugin.Alive(t)) })
}

// freeze waits for the signal to take hold: until one thread has taken it, the others run on.
func freeze(t *testing.T, pid int) {
	require.Greater(t, pid, 1)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	eventually(t, func(c *assert.CollectT) {
		// ps fails if the host has noticed already, and killed it.
		if state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output(); err == nil {
			assert.Contains(c, string(state), "T")
		}
	})
}

func TestFailedPluginIsNamedAndRelaunched(t *testing.T) {
	t.Parallel()
	for mode, cause := range map[rogue.Mode]string{
		rogue.Crash:      "(exit status 2): panic: out of cheese",
		rogue.Hang:       "did not answer within 2s",
		rogue.Miscount:   "wrong number of answers: got 0 for 1",
		rogue.Enormous:   "larger than max",
		rogue.Chatty:     `printed "hello from init" before its handshake`,
		rogue.Silent:     "did not start and take its config within 3s",
		rogue.Stillborn:  "(exit status 3) after printing: no licence file",
		rogue.FromFuture: "Plugin version: 99",
	} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			var options Options
			switch mode {
			case rogue.Hang:
				options.CallTimeout = 2 * time.Second
			case rogue.Silent:
				options.StartTimeout = 3 * time.Second
			default:
				options.CallTimeout = time.Minute
			}
			h, w, plugin := startRogue(t, options, mode)
			require.ErrorContains(t, scoreOne(t, w, half).Err, cause)
			eventually(t, func(c *assert.CollectT) {
				assert.Equal(c, Down, h.Status()[0].Health)
				assert.Contains(c, h.Status()[0].LastError, cause)
			})
			require.ErrorContains(t, scoreOne(t, w, half).Err, cause)
			require.Empty(t, w.Changed(), "it must not come back while it still fails")

			plugin.Set(t, rogue.Behave)
			awaitChange(t, w)
			require.Equal(t, 0.5, scoreOne(t, w, half).Curve.At(0))
			status := h.Status()[0]
			require.Equal(t, Healthy, status.Health)
			require.Positive(t, status.Restarts)
			eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, plugin.Alive(t)) })
			w.Close()
			require.Zero(t, plugin.Alive(t))
			require.Empty(t, h.Status())
		})
	}
}

func TestNonsenseIsMarkedAndAskedForAgain(t *testing.T) {
	t.Parallel()
	h, w, plugin := startRogue(t, Options{CallTimeout: time.Minute}, rogue.Behave)
	for mode, cause := range map[rogue.Mode]string{
		rogue.NaN:      "(0, NaN) is not finite",
		rogue.Infinite: "(+Inf, 1) is not finite",
		rogue.Unsorted: "not sorted",
		rogue.Empty:    "no points",
		rogue.Long:     "10000 points",
	} {
		plugin.Set(t, mode)
		answer := scoreOne(t, w, half)
		require.ErrorContains(t, answer.Err, cause)
		require.Empty(t, answer.Curve)
		require.Positive(t, answer.AskAgain)
		require.Equal(t, Degraded, h.Status()[0].Health)
		require.Contains(t, h.Status()[0].LastError, cause)
	}
	plugin.Set(t, rogue.Behave)
	answers, err := w.ScoreJobs(t.Context(), noon, []weights.Job{{Meta: map[string]string{"factor": "NaN"}}, half})
	require.NoError(t, err)
	require.Error(t, answers[0].Err)
	require.Equal(t, 0.5, answers[1].Curve.At(0), "one odd job spoils only its own score")
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, Healthy, h.Status()[0].Health) })
	require.Zero(t, h.Status()[0].Restarts)
}

func TestFrozenPluginIsReplaced(t *testing.T) {
	t.Parallel()
	for _, idle := range []bool{false, true} {
		t.Run(fmt.Sprint("idle=", idle), func(t *testing.T) {
			t.Parallel()
			h, w, plugin := startRogue(t, Options{CallTimeout: time.Second}, rogue.Behave)
			require.NoError(t, w.Ready(t.Context()))
			freeze(t, h.Status()[0].PID)
			if idle {
				awaitChange(t, w)
			} else {
				require.NoError(t, scoreOne(t, w, half).Err, "the job is not to blame")
			}
			require.Contains(t, h.Status()[0].LastError, "did not answer")
			require.Equal(t, 1, plugin.Alive(t))
			require.Equal(t, 0.5, scoreOne(t, w, half).Curve.At(0))
		})
	}
}

func TestNoPluginOutlivesAKilledHost(t *testing.T) {
	t.Parallel()
	for _, frozen := range []bool{false, true} {
		dir := t.TempDir()
		plugin := rogue.Install(t, dir, "rogue")
		host := exec.Command(os.Args[0])
		host.Env = append(os.Environ(), "DOOMED_HOST_DIR="+dir)
		out, err := host.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, host.Start())
		var pid int
		_, err = fmt.Fscan(out, &pid)
		require.NoError(t, err)
		require.Equal(t, 1, plugin.Alive(t))
		if frozen {
			freeze(t, pid)
		}
		require.NoError(t, host.Process.Kill())
		require.Error(t, host.Wait())
		requireGone(t, plugin)
	}
}

func TestLargeRequestsGoInBoundedBatches(t *testing.T) {
	t.Parallel()
	_, w, _ := startRogue(t, Options{CallTimeout: time.Minute}, rogue.Behave)
	jobs := make([]weights.Job, 2000)
	padding := strings.Repeat("x", 10_000)
	for i := range jobs {
		jobs[i].Meta = map[string]string{"factor": fmt.Sprint(float64(i) / 2000), "say": "batch", "padding": padding}
	}
	huge := len(jobs) - 1
	jobs[huge].Meta["padding"] = strings.Repeat("x", 5<<20)

	answers, err := w.ScoreJobs(t.Context(), noon, jobs)
	require.NoError(t, err)
	require.Len(t, answers, len(jobs))
	for i, answer := range answers {
		require.Equal(t, float64(i)/2000, answer.Curve.At(0))
		if answer.Reason != answers[huge].Reason {
			bytes, err := strconv.Atoi(answer.Reason)
			require.NoError(t, err)
			require.Less(t, bytes, maxBatchBytes+2*len(padding))
		}
	}
	require.NotEqual(t, answers[0].Reason, answers[huge].Reason)
}

func TestAPluginTooSlowForSixteenJobsInOneCallStillWorks(t *testing.T) {
	t.Parallel()
	_, w, _ := startRogue(t, Options{CallTimeout: time.Second}, rogue.Plodding)
	jobs := slices.Repeat([]weights.Job{half}, 24)
	answers, err := w.ScoreJobs(t.Context(), noon, jobs)
	require.NoError(t, err)
	for _, answer := range answers {
		require.Equal(t, 0.5, answer.Curve.At(0))
	}
}

func TestOnlyTheJobThatAPluginFailsOnLosesItsAnswer(t *testing.T) {
	t.Parallel()
	for mode, cause := range map[rogue.Mode]string{rogue.Crash: "out of cheese", rogue.Hang: "did not answer", rogue.Miscount: "wrong number"} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			h, w, _ := startRogue(t, Options{CallTimeout: 2 * time.Second}, rogue.Behave)
			jobs := make([]weights.Job, 300)
			for i := range jobs {
				jobs[i] = weights.Job{ID: strconv.Itoa(i), Namespace: "lab", Meta: half.Meta}
			}
			jobs[200].Meta = map[string]string{"provoke": string(mode)}
			answers, err := w.ScoreJobs(t.Context(), noon, jobs)
			require.NoError(t, err)
			require.ErrorContains(t, answers[200].Err, cause)
			require.Equal(t, time.Minute, answers[200].AskAgain)
			for _, answer := range slices.Delete(answers, 200, 201) {
				require.Equal(t, 0.5, answer.Curve.At(0))
			}
			status := h.Status()[0]
			require.Equal(t, Healthy, status.Health)
			require.Contains(t, status.LastError, `job "200" of namespace "lab"`)
			require.Len(t, status.SetAside, 1)
			require.Empty(t, w.Changed(), "asking about everything again would never end")

			jobs[200].Meta = half.Meta
			require.NoError(t, scoreOne(t, w, jobs[200]).Err)
			require.Empty(t, h.Status()[0].SetAside)
		})
	}
}
