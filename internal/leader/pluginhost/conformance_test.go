package pluginhost

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/plugins/weights"
)

func TestConformanceFindsEachFault(t *testing.T) {
	t.Parallel()
	for mode, want := range map[rogue.Mode]string{
		rogue.Behave:   "{exit with parent ok",
		rogue.Chatty:   "{handshake FAIL the plugin printed",
		rogue.Crash:    "{bounds FAIL the plugin ended",
		rogue.Miscount: "{bounds FAIL wrong number",
		rogue.NaN:      `{bounds FAIL job "half"`,
		rogue.Loud:     "{bounds warn factors reach from 0 to 50",
		rogue.Fickle:   "{determinism FAIL",
		rogue.Plodding: "{large batches warn only",
		rogue.Slow:     "{latency warn",
		rogue.Clingy:   "{exit with parent FAIL",
	} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			plugin := rogue.Install(t, t.TempDir(), "rogue")
			plugin.Set(t, mode)
			options := Options{CallTimeout: time.Minute}
			if mode == rogue.Plodding || mode == rogue.Clingy {
				options.CallTimeout = 2 * time.Second
			}
			report := newHost(t, options).RunSuite(t.Context(), Suite{Path: plugin.Path, Now: noon, Jobs: []weights.Job{half}})
			require.Contains(t, fmt.Sprint(report.Findings), want)
			if mode == rogue.Behave {
				require.NotContains(t, fmt.Sprint(report.Findings), Fail)
				require.Contains(t, fmt.Sprint(report.Findings), "{config warn it accepts settings that it does not know")
				require.Equal(t, 0.5, report.Answers[0].Curve.At(0))
			}
			requireGone(t, plugin)
		})
	}
}
