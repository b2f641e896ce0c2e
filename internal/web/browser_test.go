package web_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"example.com/sluice/internal/testkit/servers"
)

var (
	patience    = flag.Duration("patience", time.Minute, "how long to wait for anything before a test fails")
	screenshots = flag.String("screenshots", "", "a `folder` for pictures of each page: light and dark, wide and narrow")
)

const wide, narrow, high = 1360, 320, 860

// A browser is a window of headless Chromium, with cookies and storage of its own. Any error in its console fails the test.
type browser struct {
	t   testing.TB
	ctx context.Context
}

// The tests share one Chromium, since starting it costs more than most of them do.
var (
	startChromium sync.Once
	chromium      context.Context
	errChromium   error
	stopChromium  = func() {}
)

func sharedChromium(t testing.TB) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(servers.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(*patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	startChromium.Do(func() {
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		chromium, _ = chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {})) // events that are newer than chromedp
		stopChromium = func() { _ = chromedp.Cancel(chromium); stop() }
		errChromium = chromedp.Run(chromium)
	})
	must(t, errChromium)
	return chromium
}

// newWindow returns the context of a new window, and a function that closes it.
func newWindow(t testing.TB) (context.Context, func()) {
	t.Helper()
	shared := sharedChromium(t)
	control := cdp.WithExecutor(shared, chromedp.FromContext(shared).Browser)
	profile, err := target.CreateBrowserContext().Do(control)
	must(t, err)
	id, err := target.CreateTarget("about:blank").WithBrowserContextID(profile).WithNewWindow(true).Do(control)
	must(t, err)
	ctx, _ := chromedp.NewContext(shared, chromedp.WithTargetID(id))
	return ctx, func() {
		_ = chromedp.Cancel(ctx)
		_ = target.DisposeBrowserContext(profile).Do(control)
	}
}

func openBrowser(t testing.TB, url string) *browser {
	t.Helper()
	ctx, closeWindow := newWindow(t)
	b := &browser{t, ctx}

	var mu sync.Mutex
	var complaints []string
	chromedp.ListenTarget(ctx, func(event any) {
		if _, asks := event.(*page.EventJavascriptDialogOpening); asks {
			go func() { _ = chromedp.Run(ctx, page.HandleJavaScriptDialog(true)) }()
		}
		if isError(event) {
			text, _ := json.Marshal(event)
			mu.Lock()
			defer mu.Unlock()
			complaints = append(complaints, string(text))
		}
	})
	t.Cleanup(func() {
		closeWindow()
		mu.Lock()
		defer mu.Unlock()
		for _, complaint := range complaints {
			t.Errorf("in the console: %.600s", complaint)
		}
	})
	must(t, chromedp.Run(ctx))
	b.run(chromedp.EmulateViewport(wide, high), emulation.SetFocusEmulationEnabled(true))
	b.visit(url)
	return b
}

func isError(event any) bool {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return true
	case *runtime.EventConsoleAPICalled:
		return e.Type == runtime.APITypeError
	case *log.EventEntryAdded:
		return e.Entry.Level == log.LevelError && !strings.HasSuffix(e.Entry.URL, missingPage)
	}
	return false
}

// missingPage is the one address whose status of 404 is expected.
const missingPage = "/nowhere"

func (b *browser) run(actions ...chromedp.Action) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, *patience)
	defer cancel()
	must(b.t, chromedp.Run(ctx, actions...))
}

func (b *browser) visit(url string) {
	b.t.Helper()
	b.run(chromedp.Navigate(url))
}

func (b *browser) reload() {
	b.t.Helper()
	b.run(chromedp.Reload())
}

// until waits, across page loads, for a page that is at rest and in which a condition holds.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	script := `document.readyState == "complete" && !document.querySelector(".htmx-request, .htmx-settling") && Boolean(` + condition + `)`
	for ticks, deadline := time.Tick(20*time.Millisecond), time.Now().Add(*patience); time.Now().Before(deadline); <-ticks {
		var holds bool
		if chromedp.Run(b.ctx, chromedp.Evaluate(script, &holds)) == nil && holds {
			return
		}
	}
	b.t.Fatalf("never true: %s\nthe page says:\n%s", condition, b.eval("document.body.innerText"))
}

func (b *browser) eval(format string, args ...any) (result string) {
	b.t.Helper()
	b.run(chromedp.Evaluate("String("+fmt.Sprintf(format, args...)+")", &result))
	return result
}

func (b *browser) expect(selector string) {
	b.t.Helper()
	b.until(`document.querySelector(%q)?.checkVisibility()`, selector)
}

func (b *browser) expectText(selector, text string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))`, selector, text)
}

func (b *browser) expectValues(selector string, values ...string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll(%q)].map(e => e.value).join("\n") == %q`, selector, strings.Join(values, "\n"))
}

func (b *browser) click(selector string) { b.t.Helper(); b.clickText(selector, "") }

// clickText clicks the first element with some text, once it is enabled and uncovered.
// Looking and clicking are one step, so that a swap cannot move it in between.
func (b *browser) clickText(selector, text string) {
	b.t.Helper()
	b.until(`(e => {
		if (!e || e.disabled) return false
		e.scrollIntoView({block: "center"})
		const box = e.getClientRects()[0]
		if (!box || !e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false
		e.focus()
		e.click()
		return true
	})([...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q)))`, selector, text)
}

func field(name string) string { return fmt.Sprintf("[name=%q]", name) }

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.eval(`document.activeElement.select()`)
	b.run(input.InsertText(text))
}

// choose sets a menu or a date.
func (b *browser) choose(selector, value string) {
	b.t.Helper()
	b.expect(selector)
	b.eval(`(e => { e.value = %q; e.dispatchEvent(new Event("input", {bubbles: true})) })(document.querySelector(%q))`, value, selector)
}

func (b *browser) tick(name string) {
	b.t.Helper()
	box := fmt.Sprintf("[aria-label=%q]", "Select "+name)
	b.click(box)
	b.until(`document.getElementById("selection").dataset.ticked.split(" ").includes(document.querySelector(%q).dataset.target)`, box)
}

// next goes on to a step of the wizard.
func (b *browser) next(step string) {
	b.t.Helper()
	b.click("#continue")
	b.expectText("[aria-current=step]", step)
}

func (b *browser) expectRun(status, text string) {
	b.t.Helper()
	b.until(`document.querySelector("#live[data-status=%s]:not([hx-get])")?.innerText.includes(%q)`, status, text)
}

// look checks that the page labels its controls and fits a wide and a narrow screen. It takes its pictures if they are wanted.
func (b *browser) look(name string) {
	b.t.Helper()
	b.until(`!document.querySelector(".skeleton:not(details:not([open]) *)")`)
	b.expectLabels(name)
	for _, width := range []int64{narrow, wide} {
		b.run(chromedp.EmulateViewport(width, high))
		if b.eval(`document.documentElement.scrollWidth <= innerWidth`) != "true" {
			b.t.Errorf("%s is wider than a screen of %d pixels", name, width)
		}
		if b.eval(`[...document.querySelectorAll(".card > .scroll, .layout > .scroll, .side")].some(e => e.scrollWidth > e.clientWidth)`) == "true" {
			b.t.Errorf("a list on %s is cut off on a screen of %d pixels", name, width)
		}
		if *screenshots != "" {
			b.photograph(name, width)
		}
	}
}

func (b *browser) photograph(name string, width int64) {
	var height int64
	b.run(chromedp.Evaluate(`scrollTo(0, 0), document.querySelector("dialog[open]") ? innerHeight : Math.min(document.body.scrollHeight, 1500)`, &height))
	for _, scheme := range []string{"dark", "light"} {
		var picture []byte
		b.run(chromedp.EmulateViewport(width, max(height, high)),
			emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}),
			chromedp.CaptureScreenshot(&picture), chromedp.EmulateViewport(width, high))
		must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o644))
	}
}
