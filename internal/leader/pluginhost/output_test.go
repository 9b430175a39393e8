package pluginhost

import (
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/plugins/weights"
)

func recordLog() (hclog.Logger, func() string) {
	var mu sync.Mutex
	var log strings.Builder
	return hclog.New(&hclog.LoggerOptions{Output: &log, Mutex: &mu}), func() string {
		mu.Lock()
		defer mu.Unlock()
		return log.String()
	}
}

func TestOutputAndReasonsArriveAsPlainLines(t *testing.T) {
	t.Parallel()
	logger, log := recordLog()
	_, w, _ := startRogue(t, Options{Logger: logger}, rogue.Behave)
	reason := scoreOne(t, w, weights.Job{Meta: map[string]string{"say": "aloud"}}).Reason
	require.Regexp(t, `^two lines \[2Jé+\.\.\.$`, reason)
	require.True(t, utf8.ValidString(reason))
	require.Less(t, len(reason), maxTextBytes+4)
	eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `\[INFO\] +to stdout: .*weight=rogue`, log())
		assert.Regexp(c, `\[WARN\] +to  \[2Jstderr`, log())
	})
}

func TestFloodIsDroppedAndNamed(t *testing.T) {
	t.Parallel()
	logger, log := recordLog()
	h, w, _ := startRogue(t, Options{Logger: logger, CallTimeout: time.Minute}, rogue.Flood)
	began := time.Now()
	require.Equal(t, 0.5, scoreOne(t, w, half).Curve.At(0))
	require.Contains(t, h.Status()[0].LastError, "floods its output")
	lines := strings.Count(log(), "\n")
	require.LessOrEqual(t, lines, (linesPerSecond+1)*(1+int(time.Since(began).Seconds())))
}
