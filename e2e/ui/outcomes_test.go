//go:build e2e

package ui

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPipelineIsAGraphAnArrayAGridAndAButtonRetriesThem(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	pipeline := once("pipeline", 30, fmt.Sprintf(`[ -e %s/mended ] || [ $((USHER_INDEX %% 10)) != 7 ]`, l.dir))
	pipeline.TaskGroups[0].SetMeta("usher_array", "101-130")
	for _, stage := range [][3]string{{"<blink>report", "usher_after", "group"}, {"alert", "usher_after_failure", "group"}, {"tidy", "usher_after_any", "group,<blink>report"}} {
		group := once("", 1, "true").TaskGroups[0]
		group.Name = &stage[0]
		pipeline.AddTaskGroup(group.SetMeta(stage[1], stage[2]))
	}
	l.finish(pipeline)
	l.visitJob("pipeline")
	l.seeExactly(".stage b", "group", "<blink>report", "alert", "tidy")
	l.seeExactly(".stage .badge", "failed", "skipped", "succeeded", "succeeded")
	require.Len(t, l.texts(".pipeline .edge"), 4)
	require.Equal(t, []string{"107: failed", "117: failed", "127: failed"}, evaluate[[]string](l.browser, `[...document.querySelectorAll(".cells .failed")].map(e => e.title)`))
	require.Len(t, l.texts(".cells .succeeded"), 27)
	l.see(".card:has(.cells) td", "107, 117, 127")
	l.inspect("job-pipeline")

	l.openGate("mended")
	l.click(".heading button", "Retry")
	l.seeExactly(".stage .badge", "succeeded", "succeeded", "succeeded", "succeeded")
	require.Len(t, l.texts(".cells .succeeded"), 30)
	require.Empty(t, l.texts(".heading button"))
}
