//go:build e2e

package ui

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const (
	htmlJob    = `<img/src=x/onerror="console.error(1)">&amp;%41?#/summary`
	htmlTenant = `<script>console.error(2)</script>"'`
	htmlLine   = `<blink>one</blink>`
	jobNames   = "td.main a"
)

// tour is one visit, in which each stop leaves the queue as it found it.
type tour struct {
	*browser
	cluster *cluster
	// origin is a follower's, and output the file that the running job prints.
	origin, output string
}

func TestEveryPageAcrossALeadersDeath(t *testing.T) {
	t.Parallel()
	c, b := startCluster(t), newBrowser(t)
	_, follower := c.roles()
	v := tour{b, c, follower.Address(), filepath.Join(testbinary.TempDir(t), "output")}

	submit(t, c.admin, job("done", "lab", 100, "true"))
	must(c.admin.Wait(t.Context(), "done"))
	require.NoError(t, c.admin.ResetTenant(t.Context(), "", "lab"))
	v.print("\x1b[31m" + htmlLine + "\x1b[0m")
	submit(t, c.admin, job("printer", "lab", 1000, "echo grumble >&2; exec tail -f "+v.output))
	testbinary.Wait(t, "the printer to start", func() bool { return must(c.admin.Explain(t.Context(), "printer")).Placement != nil })
	submit(t, c.admin, job("lab/small", "lab", 100, "true"))
	submit(t, c.admin, job("lab/large", "lab", 1000, "true"))
	submit(t, c.admin, job(htmlJob, htmlTenant, 500, "true"))

	for _, stop := range []func(){v.signingIn, v.queue, v.job, v.search, v.tenants, v.weights, v.otherPages, v.roles, v.failover} {
		stop()
	}
}

func (v tour) print(line string) {
	file := must(os.OpenFile(v.output, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644))
	defer file.Close()
	must(fmt.Fprintln(file, line))
}

func (v tour) signingIn() {
	v.open(v.origin, "/")
	v.expectRefusals(true)
	v.signIn("wrong")
	v.see("[role=alert]", "Permission denied")
	v.inspect("sign-in")
	v.expectRefusals(false)
	v.signIn(v.cluster.secret)
	v.see("#pulse", "Live")
}

func (v tour) queue() {
	v.seeExactly(jobNames, htmlJob, "lab/large", "lab/small")
	v.seeExactly(".score b", "58.00", "50.00", "46.40")
	// The first bar is 50 for its priority, -2 for its size and 10 for its usage, each to scale from zero.
	edges := evaluate[[]float64](v.browser, `[...document.querySelector(".bar").querySelectorAll(".segment")].map(e => e.getBoundingClientRect()).flatMap(box => [box.left, box.right])`)
	for i, points := range []float64{0, 50, -2, 0, 50, 60} {
		assert.InDelta(v.t, points, 50*(edges[i]-edges[0])/(edges[1]-edges[0]), 0.1)
	}
	v.inspect("queue")

	// The focus stays with a row as it moves.
	v.press("jh")
	v.seeExactly(jobNames, "lab/large", "lab/small", htmlJob)
	v.see("tr:focus-within", "held")
	v.press("r")
	v.seeExactly(jobNames, htmlJob, "lab/large", "lab/small")
	v.press("x")
	v.see("dialog", htmlJob)
	v.inspect("stop")
	v.press(kb.Enter)
	v.seeExactly("dialog")

	v.press("f")
	v.see("#pulse", "Frozen")
	v.press("f")
	v.see("#pulse", "Live")
	must(v.cluster.admin.Nomad().Namespaces().Register(&nomad.Namespace{Name: "annex"}, nil))
	late := job("late", "lab", 50, "true")
	late.Namespace = new("annex")
	submit(v.t, v.cluster.admin, late)
	v.seeExactly(jobNames, htmlJob, "lab/large", "lab/small", "late")
	v.click(jobNames, "late")
	v.see(".facts", "Namespaceannex")
	v.click("main button", "Hold")
	v.see("h1 .badge", "held")
	v.press("gq")
	v.click(`[aria-label="Stop late"]`, "Stop")
	v.click("dialog button", "Stop job")
	v.seeExactly(jobNames, htmlJob, "lab/large", "lab/small")
}

func (v tour) job() {
	// A link may come with the ID's slashes escaped or not.
	v.open(v.origin, "/ui/jobs/lab/small")
	v.see("h1", "lab/small")
	v.open(v.origin, "/ui/jobs/"+url.PathEscape(htmlJob))
	v.see("h1", htmlJob)
	v.see(".heading", "It waits at position 1 of 3: next; waits for")
	v.see(".stat", "Estimated startIn 5")
	v.see(".facts", htmlTenant)
	v.inspect("job-waiting")

	v.press("gq")
	v.click("[aria-label=Jobs] a", "Running")
	v.seeExactly(jobNames, "printer")
	v.inspect("running")
	v.click(jobNames, "printer")
	v.seeExactly(".log", htmlLine+"\n")
	v.print("two")
	v.seeExactly(".log", htmlLine+"\ntwo\n")
	v.see("td .badge", "running")
	v.inspect("job-running")
	v.click("[aria-label=Stream] a", "stderr")
	v.seeExactly(".log", "grumble\n")
	run(v.browser, chromedp.Evaluate[chromedp.Void]("history.back()"))
	v.see(".log", "two")

	v.expectRefusals(true)
	v.open(v.origin, "/ui/jobs/nobody")
	v.see(".empty", `"nobody" not found`)
	v.press("gq")
	v.see(jobNames, "lab/small")
	v.expectRefusals(false)
}

func (v tour) search() {
	// chromedp types a key's character even if the page has taken the key.
	v.press("/" + kb.Backspace + "lab/" + kb.Enter)
	v.seeExactly(jobNames, "lab/large", "lab/small")
	v.open(v.origin, "/ui/search?q="+url.QueryEscape(`Console.error(`))
	v.seeExactly(jobNames, htmlTenant, htmlJob)
	v.inspect("search")
	v.click(jobNames, htmlJob)
	v.see("h1", htmlJob)
}

func (v tour) tenants() {
	v.open(v.origin, "/ui/tenants?span=10m")
	v.seeExactly("figcaption", "lab100%, due 50%", htmlTenant+"0%, due 50%")
	v.seeExactly(jobNames, "lab", htmlTenant)
	v.inspect("tenants")
	v.click(jobNames, htmlTenant)
	v.seeExactly("figcaption a", htmlTenant)
	v.click("td[data-label=Waiting] a", "1")
	v.see(".filter", htmlTenant)
	v.seeExactly(jobNames, htmlJob)
}

func (v tour) weights() {
	v.press("gw")
	v.see(".result", "No change")
	run(v.browser, chromedp.Focus(`[aria-label="usage weight"]`))
	v.press(kb.Home)
	v.seeExactly(jobNames, "lab/large", "lab/small", htmlJob)
	v.seeExactly("td[data-label=Move]", "▲ 1", "▲ 1", "▼ 2")
	v.inspect("weights")

	// The address alone brings the same back.
	run(v.browser, chromedp.Reload())
	v.see("#hcl", "weight = -20")
	file := filepath.Join(v.t.TempDir(), "queue.hcl")
	require.NoError(v.t, os.WriteFile(file, []byte(v.texts("#hcl")[0]), 0o600))
	server, before := v.cluster.servers[0], must(v.cluster.admin.Queue(v.ctx, "")).HCL
	server.Env = []string{"USHER_TOKEN=" + v.cluster.secret}
	server.MustRun("config", "validate", file)
	server.MustRun("queue", "apply", file)
	v.see(".result", "No change")
	v.seeExactly(jobNames, "lab/large", "lab/small", htmlJob)
	_, unstamped, _ := strings.Cut(before, "later changes.\n")
	must(v.cluster.admin.ApplyQueues(v.ctx, api.ApplyRequest{HCL: unstamped}))
}

func (v tour) otherPages() {
	v.open(v.origin, "/ui/finished")
	v.see("tbody tr", "donesucceeded")
	v.inspect("finished")
	v.press("gc")
	v.see("tbody tr", "1,000 MB of 1,000 MB")
	v.inspect("capacity")
	v.press("gs")
	v.see(".heading", "3 of 3 voters are alive")
	v.see("tbody tr", "usageweighthealthy")
	v.inspect("servers")

	v.press("gq")
	run(v.browser, chromedp.Focus("select"))
	v.press(kb.ArrowDown + kb.Escape)
	v.see(".empty", "Nothing is waiting")
	v.inspect("empty")
	v.press("gw")
	v.see(".empty", "This queue has no weights")
	v.open(v.origin, "/ui/nowhere")
	v.see(".empty", "There is no such page")

	background := func() string {
		return evaluate[string](v.browser, "getComputedStyle(document.documentElement).backgroundColor")
	}
	light := background()
	v.press("t")
	assert.NotEqual(v.t, light, background())
	v.press("t?")
	v.see("dialog", "Keyboard shortcuts")
	v.press(kb.Escape)
	v.seeExactly("dialog")
}
