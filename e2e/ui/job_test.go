//go:build e2e

package ui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAJobsPageShowsItsLatestRunAndTry(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	l.finish(once("sweep", 12, "echo first error >&2; exit 1"))
	l.visitJob("sweep")
	l.seeExactly(".log", "first error\n")
	l.finish(once("sweep", 12, "echo second error >&2; exit 2"))
	l.seeExactly(".log", "second error\n")
	l.seeExactly("#counts .badge", "12 failed")
	l.click("footer a", "Next page")
	l.click("tr:has(.tag) td.main:has(.tag) a", "group")
	l.see("td.main", "earlier run")

	l.visit("finished")
	l.click("tr:nth-child(2) "+jobNames, "sweep")
	l.see(".notice", "This is an earlier run")
	l.seeExactly(".log", "first error\n")
	l.see(".card:has(.failure)", "exit code 1")
	l.inspect("job-earlier")
	l.click(".notice a", "Show the latest")
	l.seeExactly(".log", "second error\n")

	flaky := once("flaky", 1, fmt.Sprintf("if mkdir %s/tried 2>/dev/null; then echo one; %s exit 1; fi; echo two", l.dir, l.gate("fail")))
	flaky.TaskGroups[0].RestartPolicy = &nomad.RestartPolicy{Attempts: new(1), Delay: new(time.Second), Interval: new(time.Hour), Mode: new("fail")}
	l.submit(flaky)
	l.visitJob("flaky")
	l.seeExactly(".log", "one\n")
	l.openGate("fail")
	l.seeExactly(".log", "two\n")
	l.seeExactly("#counts .badge", "1 succeeded")
	l.click("tr:nth-child(2) "+jobNames, "group[0]")
	l.see(".notice", "the log of an earlier try")
	l.seeExactly(".log", "one\n")
}

func TestAJobsPageLeadsWithWhatFailed(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	l.finish(once("array", 50, `echo fine; [ $NOMAD_ALLOC_INDEX != 37 ] || { echo bad row >&2; exit 3; }`))
	l.visitJob("array")
	l.seeExactly("#counts .badge", "1 failed", "49 succeeded")
	l.see(".card:has(.failure)", "group[37], task task, exit code 3")
	l.see("tbody tr:first-child", "group[37]")
	l.seeExactly(".log", "bad row\n")
	l.inspect("job-failed")

	l.finish(once("grumbler", 1, "echo only here >&2"))
	l.visitJob("grumbler")
	l.seeExactly(".log", "only here\n")
	l.finish(once("mute", 1, "echo only there; exit 1"))
	l.visitJob("mute")
	l.seeExactly(".log", "only there\n")

	pair := once("pair", 1, "echo healthy; exec sleep 600")
	second := once("", 1, "echo broken >&2; exit 9").TaskGroups[0].Tasks[0]
	second.Name = "worker"
	pair.TaskGroups[0].AddTask(second)
	l.finish(pair)
	l.visitJob("pair")
	l.see(".card:has(.failure)", "task worker, exit code 9")
	l.seeExactly(".log", "broken\n")
}

func TestALongLogKeepsItsEndAndSaysWhatRotationDropped(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	chatty := once("chatty", 1, "seq 50000; "+l.gate("more")+"seq 50001 60000; "+l.gate("flood")+"seq 60001 600000")
	chatty.TaskGroups[0].Tasks[0].LogConfig = &nomad.LogConfig{MaxFiles: new(2), MaxFileSizeMB: new(1)}
	l.submit(chatty)
	l.visitJob("chatty")
	for _, step := range []struct {
		last int
		next string
	}{{50000, "more"}, {60000, "flood"}, {600000, "none"}} {
		l.see(".log", fmt.Sprintf("\n%d\n", step.last))
		text := l.texts(".log")[0]
		assert.InDelta(t, 257<<10, len(text), 1<<10)
		assertCountsUp(t, text, step.last)
		l.openGate(step.next)
		if step.next == "flood" {
			l.see(".notice", "Rotation has dropped the first 2 MB")
		}
	}
	l.inspect("job-long-log")
}

// assertCountsUp checks that the lines after the first, which may be cut, are the numbers up to last.
func assertCountsUp(t *testing.T, text string, last int) {
	t.Helper()
	lines := strings.Fields(text)[1:]
	for i, line := range lines {
		require.Equal(t, fmt.Sprint(last-len(lines)+1+i), line)
	}
}

func TestAJobsPageSaysWhatItIs(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", "")+localQueue("other", ""))
	// The browser's clock is a day ahead.
	must(chromedp.Call(l.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: "{ const now = Date.now; Date.now = () => now() + 864e5 }",
	}))
	worker := once("worker", 1, l.gate("end")+"echo 'it is' done")
	worker.NodePool = new("other")
	l.submit(worker)
	l.visitJob("worker")
	l.see("td .badge", "running")
	assert.Regexp(t, `^(1m )?\d+s$`, l.texts("td[data-label=Time]")[0])
	assert.Equal(t, "other", evaluate[string](l.browser, `document.querySelector("select").value`))
	l.see(".command", `done; echo '\''it is'\'' done'`)
	l.openGate("end")
	l.see(".facts", "Ended")
	assert.Regexp(t, `Owner\w+.*Requested1 × group raw_exec, 50 MHz, 50 MBPeak memory[\d.]+ [KM]B.*CPU time[\d.]+s`, l.texts(".facts")[0])
	l.inspect("job-done")

	nightly := once("nightly", 1, "true")
	nightly.Periodic = &nomad.PeriodicConfig{Specs: []string{"0 3 1 1 *"}, TimeZone: new("Asia/Tokyo")}
	l.submit(nightly)
	l.visitJob("nightly")
	l.seeExactly("h1 .badge", "periodic")
	l.see(".facts", "Schedule0 3 1 1 * Asia/TokyoNext launch")
	l.visit("search?q=nightly")
	l.seeExactly("td .badge", "periodic")

	must(l.client.RegisterHeld(l.ctx, &nomad.JobRegisterRequest{Job: once("kept", 1, "true")}))
	l.submit(job("huge", "lab", 9000, "true"))
	l.visit("")
	l.see("td.prose", "set aside")
	assert.Contains(t, l.texts("td.prose"), "held until it is released")
	assert.NotRegexp(t, "aside.*aside", strings.Join(l.texts("td.prose"), ""))
}

func TestOpenPagesFollowAJobThatComesAndGoes(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	collect := func() { require.NoError(t, l.client.Nomad().System().GarbageCollect()) }
	l.expectRefusals(true)
	l.visitJob("Protein-fold-17")
	l.see(".empty", "Not found")
	l.finish(once("Protein-fold-17", 1, "echo one"))
	l.seeExactly(".log", "one\n")
	collect()
	l.see(".notice", "Only its record is left")
	l.finish(once("Protein-fold-17", 1, "echo two"))
	l.seeExactly(".log", "two\n")
	collect()

	l.visit("search?q=protein")
	l.see(".card", "History")
	l.seeExactly(jobNames, "Protein-fold-17", "Protein-fold-17")
	l.submit(once("my-PROTEIN", 1, l.gate("end")))
	l.see("tr", "my-PROTEINrunning")
	l.openGate("end")
	l.see("tr", "my-PROTEINsucceeded")
	l.seeExactly(jobNames, "my-PROTEIN", "Protein-fold-17", "Protein-fold-17")
	l.inspect("search-history")
}
