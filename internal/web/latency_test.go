package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// linkThrough returns the sign-in link through a proxy that passes on the requests that pass lets by, and the proxy's URL.
func (s *server) linkThrough(pass func(*http.Request) bool) (link, origin string) {
	target, err := url.Parse(s.url)
	must(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // the browser has dropped the request
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !pass(r) {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	s.t.Cleanup(front.Close)
	return strings.Replace(s.link, s.url, front.URL, 1), front.URL
}

// slowLink is linkThrough for a proxy that delays each POST.
func (s *server) slowLink(delay time.Duration) (link, origin string) {
	return s.linkThrough(func(r *http.Request) bool {
		if r.Method == http.MethodPost {
			time.Sleep(delay)
		}
		return true
	})
}

// doubleClick makes its second click only once the first has been answered, as on a fast network.
func (b *browser) doubleClick(selector string) {
	b.t.Helper()
	b.expect(selector + ":not(:disabled)")
	var at [2]float64
	b.run(chromedp.Evaluate(fmt.Sprintf(`(e => (e.scrollIntoView({block: "center"}), e = e.getBoundingClientRect(), [e.x + e.width / 2, e.y + e.height / 2]))(document.querySelector(%q))`, selector), &at))
	for count := 1; count <= 2; count++ {
		b.run(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count)))
		b.until("true")
	}
}

func TestNothingIsLostOrDoubledOnASlowNetwork(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a/1.txt", "b/2.txt", "c/3.txt")
	link, origin := s.slowLink(400 * time.Millisecond)
	b := openBrowser(t, link)
	b.visit(strings.Replace(s.wizard(s.data+"/in", "w.sqlite"), s.url, origin, 1))
	b.expect(`[aria-label="Select c"]`)
	b.eval(`["a", "b", "c"].forEach(name => document.querySelector("[aria-label='Select " + name + "']").click())`)
	b.expect("#globs-2")
	b.eval(`["b", "c", "b"].forEach(name => document.querySelector("[aria-label='Remove " + name + "/']").click())`)
	b.until(`document.getElementById("selection").dataset.ticked == "a/"`)

	b.click("#globs-0")
	b.until(`document.activeElement.id == "glob-0"`)
	b.run(chromedp.KeyEvent(kb.Enter + "!**/*.csx" + kb.Backspace + "v" + kb.Enter + "x" + kb.Enter + "y"))
	b.expectValues(field("glob"), "**", "!**/*.csv", "x", "y")
	b.doubleClick("#delete-2")
	b.expectValues(field("glob"), "**", "!**/*.csv", "y")
	b.click("#save-globs")
	b.click(`[aria-label="Select a"]`)
	b.expectText("#selection", "Nothing yet")
	b.tick("a")
	b.expectText("#selection", "!**/*.csv")

	b.next("Destination")
	width := field("transferEntity[0].layout[0].width")
	b.choose(field("transferEntity[0].format"), "fixed")
	b.click("#add-field-0")
	b.run(chromedp.KeyEvent("id" + kb.Tab + kb.Tab + "3"))
	b.expectValues(".layout input", "id", "", "3", "")
	b.eval(`document.getElementById("add-field-0").click(), (e => { e.value = 5; e.dispatchEvent(new Event("input", {bubbles: true})) })(document.querySelector(%q))`, width)
	b.expectValues(".layout input", "id", "", "5", "", "field2", "", "8", "")

	b.choose(field("transferEntity[0].format"), "lines")
	b.choose(field("transferEntity[0].content"), "changes")
	b.fill(field("transferEntity[0].key"), "id")
	b.choose(field("transferEntity[0].content"), "rows")
	b.next("Schedule")
	b.click("#back")
	b.choose(field("transferEntity[0].format"), "fixed")
	b.expectValues(width, "5")
	b.next("Schedule")
	b.doubleClick("#continue")
	b.expectText("[aria-current=step]", "Review")
	if saved := s.api("GET /v1/transfers", "").Items; len(saved) > 0 {
		t.Error("a double-click on Continue saved the transfer")
	}
}

// offline is a test in which the browser is expected to complain of failed requests.
type offline struct{ *testing.T }

func (t offline) Errorf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !strings.Contains(text, "htmx:") && !strings.Contains(text, "net::ERR_") {
		t.Error(text)
	}
}

func TestAFolderOpensOnceTheNetworkIsBack(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a/1.txt")
	var cut atomic.Bool
	link, origin := s.linkThrough(func(*http.Request) bool { return !cut.Load() })
	b := openBrowser(offline{t}, link)
	b.visit(strings.Replace(s.wizard(s.data+"/in", "out"), s.url, origin, 1))
	b.expect(`[aria-label="Select a"]`)
	cut.Store(true)
	b.click(`[aria-label="Select a"] + details summary`)
	b.expectText("#toast", "did not answer")
	cut.Store(false)
	b.expectText(".picker .label", "1.txt")
	b.until(`!document.querySelector("#toast:popover-open")`)
}

func TestARequestThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a/1.txt")
	var hang atomic.Bool
	link, origin := s.linkThrough(func(r *http.Request) bool {
		if hang.Load() {
			_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the browser has left
			<-r.Context().Done()
		}
		return r.Context().Err() == nil
	})
	b := openBrowser(offline{t}, link)
	b.visit(strings.Replace(s.wizard(s.data+"/in", "out"), s.url, origin, 1))
	b.tick("a")
	b.until(`htmx.config.timeout > 120000`)
	b.eval(`htmx.config.timeout = 200`)
	hang.Store(true)
	b.click("#continue")
	b.expectText("#toast", "did not answer")
	hang.Store(false)
	b.eval(`htmx.config.timeout = 0`)
	b.next("Destination")
}
