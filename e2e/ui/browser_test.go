//go:build e2e

package ui

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/chromium"
	"github.com/usher/usher/internal/testkit/testbinary"
)

var gallery = flag.String("gallery", "", "a directory for pictures of every page: wide and narrow, light and dark")

// browser is one tab of a headless Chromium. Its test fails on anything in
// the console, and on a request to any server but the one that it was sent to.
type browser struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	origins  []string
	requests []string
	faults   []string
	// refusals is set while requests are meant to fail. The browser itself logs each of those.
	refusals bool
}

// newBrowser comes after the servers in a test, so that it closes before they do.
func newBrowser(t testing.TB, options ...chromedp.ExecAllocatorOption) *browser {
	b := &browser{t: t}
	t.Cleanup(func() { assert.Empty(t, b.takeFaults()) })
	b.ctx = chromium.Start(t, b.observe, options...)
	b.dress(desktop, "light")
	return b
}

func (b *browser) observe(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fault := func(kind string, detail any) {
		encoded, _ := json.Marshal(detail)
		b.faults = append(b.faults, kind+": "+string(encoded))
	}
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		fault("exception", e.ExceptionDetails)
	case *runtime.EventConsoleAPICalled:
		fault("console", e.Args)
	case *log.EventEntryAdded:
		if e.Entry.Level != log.EntryLevelVerbose && (e.Entry.Source != log.EntrySourceNetwork || !b.refusals) {
			fault("log", e.Entry.Text+" "+e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		address := e.Request.URL
		b.requests = append(b.requests, address)
		// Chromium draws some of its own controls from data: addresses.
		if !strings.HasPrefix(address, "data:") && !slices.ContainsFunc(b.origins, func(origin string) bool { return strings.HasPrefix(address, origin+"/") }) {
			fault("outside request", address)
		}
		if strings.Contains(address, "usher_") {
			fault("token in an address", address)
		}
	}
}

func (b *browser) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

func (b *browser) expectRefusals(expected bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = expected
}

// asked counts the requests whose addresses hold some text.
func (b *browser) asked(text string) (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, address := range b.requests {
		if strings.Contains(address, text) {
			count++
		}
	}
	return count
}

// awaitPolls returns once the page has gone through two more whole rounds.
func (b *browser) awaitPolls() {
	b.t.Helper()
	from := b.asked("/v1/queues")
	testbinary.Wait(b.t, "the page to poll", func() bool { return b.asked("/v1/queues") >= from+3 })
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbinary.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

// open loads an address afresh, as following a link from elsewhere does.
func (b *browser) open(origin, path string) {
	b.t.Helper()
	b.mu.Lock()
	b.origins = append(b.origins, origin)
	b.mu.Unlock()
	run(b, chromedp.Navigate(origin+path))
}

// evaluate runs a script whose %s verbs take the arguments as JavaScript's values.
func evaluate[T any](b *browser, script string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
}

// loaded is a script for the elements that a selector finds. There are none until the page's scripts and data have come.
const loaded = `(document.readyState !== "complete" || document.querySelector("[aria-busy=true]") ? [] : [...document.querySelectorAll(%s)])`

// texts returns the text of each element that a selector finds.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, loaded+`.map(e => e.textContent)`, selector)
}

func (b *browser) until(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(testbinary.Patience); !done(); time.Sleep(50 * time.Millisecond) {
		require.Empty(b.t, b.takeFaults(), "while waiting for %s", what)
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s; the page says:\n%s", what, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// see waits until an element that the selector finds holds the text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%q in %s", text, selector), func() bool {
		return slices.ContainsFunc(b.texts(selector), func(found string) bool { return strings.Contains(found, text) })
	})
}

// seeExactly waits until the selector finds these texts and no others, in this order.
func (b *browser) seeExactly(selector string, texts ...string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s to be %q", selector, texts), func() bool { return slices.Equal(b.texts(selector), texts) })
}

// aim returns the middle of an element, if it is there. A live page may move it before the
// click comes, which must then do nothing but set missed.
const aim = `{
	const target = ` + loaded + `.find(e => e.textContent.includes(%s));
	target?.scrollIntoView({block: "center"});
	window.missed = true;
	if (target) addEventListener("click", (event) => {
		window.missed = !target.contains(event.target);
		if (missed) event.preventDefault(), event.stopImmediatePropagation();
	}, {capture: true, once: true});
	const box = target?.getBoundingClientRect();
	box ? [box.x + box.width / 2, box.y + box.height / 2] : [] }`

// click puts the mouse on the first element that the selector finds with that text.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("a click to reach %q in %s", text, selector), func() bool {
		at := evaluate[[]float64](b, aim, selector, text)
		if len(at) == 0 {
			return false
		}
		run(b, chromedp.MouseClickXY(at[0], at[1]))
		return !evaluate[bool](b, "window.missed === true")
	})
}

func (b *browser) press(keys string) {
	b.t.Helper()
	run(b, chromedp.KeyEvent(keys))
}

type screen struct {
	name          string
	width, height int64
}

var desktop, phone = screen{"desktop", 1280, 800}, screen{"phone", 375, 740}

func (b *browser) dress(s screen, scheme string) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(s.width, s.height))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	require.NoError(b.t, err)
}

// inspect checks that the page fits both screens, is legible on them, and that no name has become markup, and adds it to the gallery.
func (b *browser) inspect(name string) {
	b.t.Helper()
	assert.Empty(b.t, b.texts("[onerror], body script, blink"), name)
	for _, s := range []screen{phone, desktop} {
		for _, scheme := range []string{"dark", "light"} {
			b.dress(s, scheme)
			overflowing := evaluate[[]string](b, `[...document.querySelectorAll("html, .card, .scroller")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 60))`)
			assert.Empty(b.t, overflowing, "%s does not fit a %s", name, s.name)
			assert.Empty(b.t, evaluate[[]string](b, lowContrast), "%s is too faint in %s", name, scheme)
			if s == phone {
				assert.Empty(b.t, evaluate[[]string](b, hardOnAPhone), name)
			}
			if *gallery != "" {
				file := filepath.Join(*gallery, fmt.Sprintf("%s-%s-%s.png", name, s.name, scheme))
				require.NoError(b.t, os.WriteFile(file, run(b, chromedp.FullScreenshot(100)), 0o644))
			}
		}
	}
}
