//go:build e2e

package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestTheTenantsMostOverTheirDueComeFirst(t *testing.T) {
	t.Parallel()
	tenants := "tenant \"zebra\" { shares = 1 }\n"
	for i := range 232 {
		tenants += fmt.Sprintf("tenant \"team-%03d\" { shares = 1000 }\n", i)
	}
	l := startLone(t, localQueue("default", tenants))
	l.submit(job("large", "team-200", 3000, "exec sleep 600"))
	l.submit(job("small", "zebra", 50, "exec sleep 600"))
	l.visit("tenants?span=10m")
	l.see("tbody tr:first-child", "zebra")
	l.see("tbody tr:first-child", "times its due, over since")
	l.see("tbody tr:nth-child(2)", "team-200")
	l.see("figure:first-child figcaption", "zebra")
	l.see("figure:first-child", "times its due, over since")
	l.inspect("tenants-many")

	const position = `Number(document.querySelector(".plot").ariaValueNow)`
	run(l.browser, chromedp.Focus(".plot"))
	l.press(kb.Home + kb.ArrowRight)
	assert.Equal(t, 1, evaluate[int](l.browser, position))
	l.dress(phone, "light")
	at := evaluate[[]float64](l.browser, `{ const plot = document.querySelector(".plot"); plot.scrollIntoView({block: "center"});
		const box = plot.getBoundingClientRect(); [box.x + 1, box.y + 20] }`)
	must(chromedp.Call(l.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: at[0], Y: at[1]}}}))
	must(chromedp.Call(l.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}}))
	l.until("a tap to pick the first sample", func() bool { return evaluate[int](l.browser, position) == 0 })

	// With no usage it is among the last, which are not sampled.
	l.visit("tenants?span=10m&tenant=zebra")
	l.see("td.prose", "times its due")
	l.stop("small")
	require.NoError(t, l.client.ResetTenant(l.ctx, "", "zebra"))
	l.see("figcaption", "zebra0%")
}

func TestWeightsShowEveryMoveAndHandOverWhatWasTyped(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", "overdue_after = \"1s\"\nweight \"size\" {\nweight = 1\nmax_size = 1000\n}"))
	require.NoError(t, l.client.PauseQueue(l.ctx, ""))
	for i := range 50 {
		urgent := job(fmt.Sprint("urgent-", i), "lab", 100, "true")
		urgent.Priority = new(90)
		l.submit(urgent)
	}
	l.submit(job("small", "lab", 100, "true"))
	l.submit(job("large", "lab", 400, "true"))
	downloads := t.TempDir()
	must(chromedp.CallBrowser(l.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}))
	enter := func(number string) {
		evaluate[any](l.browser, `{ const box = document.getElementById("weight-size"); box.focus(); box.select() }`)
		l.press(number)
	}
	l.visit("weights")
	l.see(".result", "No change")
	l.see("tbody tr:first-child .badge", "overdue")

	enter("-3")
	l.click("button", "Download")
	var saved []byte
	testbinary.Wait(t, "the download", func() bool {
		saved, _ = os.ReadFile(filepath.Join(downloads, "default.hcl"))
		return len(saved) > 0
	})
	assert.Regexp(t, `weight += -3`, string(saved))
	l.see(".result header", "2 of 52 move")
	l.see("tbody tr:last-child", "52small")

	l.expectRefusals(true) // Its preview may go out before the click.
	enter("2000000" + kb.Enter)
	l.click("button", "Reset")
	l.see(".result", "No change")
	assert.Equal(t, "2", evaluate[string](l.browser, `document.querySelector("[type=range]").max`))

	// The file says what it would change, and does not undo another admin's change.
	file := filepath.Join(downloads, "default.hcl")
	assert.Contains(t, l.server.MustRun("queue", "apply", "-dry-run", file), `weight "size" weight: 1 -> -3`)
	current := must(l.client.Queue(l.ctx, "")).HCL
	must(l.client.ApplyQueues(l.ctx, api.ApplyRequest{HCL: strings.Replace(current, `"1s"`, `"2s"`, 1)}))
	stale := l.server.Run("queue", "apply", file)
	assert.NotZero(t, stale.ExitCode)
	assert.Contains(t, stale.Stderr, "version")
}

func TestCapacityShowsWhatIsFreeAndWhatIsReserved(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	l.submit(job("occupant", "lab", 1500, "exec sleep 600"))
	l.visit("capacity")
	l.see("tbody tr", "2.4 GB free")
	l.submit(job("head", "lab", 4000, "true"))
	l.submit(job("small", "lab", 100, "true").SetMeta("usher_time_limit", "2h"))
	l.see("#reservations", "head")
	assert.Regexp(t, `head.*[\d.]+ cores?, 3.9 GB.*within (1h|59m)`, l.texts("#reservations tbody tr")[0])
	l.see("tbody tr", "2.4 GB free · 3.9 GB reserved")
	l.see(".stat", "2.4 GB free · 3.9 GB reserved")
	l.inspect("capacity-reserved")
}
