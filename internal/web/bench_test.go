package web_test

import (
	"cmp"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	previewBucket = flag.String("bucket", "", "the `URL` of a bucket for BenchmarkFirstPreview (default: 3 million simulated keys)")
	previewGlob   = flag.String("glob", "**/*5.log", "the glob that it types")
	largeFolder   = flag.String("folder", "", "a local `folder` for BenchmarkFolderPage (default: a million simulated keys)")
)

// BenchmarkFirstPreview times, in the browser, from a keystroke in a glob to the
// first files of its preview. The target is 500 ms.
func BenchmarkFirstPreview(b *testing.B) {
	s := startEmpty(b)
	browser := openBrowser(b, s.link)
	browser.visit(s.wizard(cmp.Or(*previewBucket, simulatedBucket(b, 100*time.Millisecond, 3_000_000)), "out"))
	browser.tick("the whole datastore")
	browser.click("#globs-0")
	browser.expect("#editor-preview .in")
	browser.eval(`(preview => {
		addEventListener("input", () => { preview.replaceChildren(); window.typed = performance.now(); window.took = 0 })
		new MutationObserver(() => { if (preview.querySelector(".in li")) window.took ||= performance.now() - typed }).observe(preview, {childList: true})
	})(document.getElementById("editor-preview"))`)
	var times []time.Duration
	for b.Loop() {
		browser.fill("#glob-0", *previewGlob)
		times = append(times, browser.took())
	}
	report(b, times)
}

// BenchmarkFolderPage times, in the browser, from a click on Show more to the
// frame that shows the next page of a large folder.
func BenchmarkFolderPage(b *testing.B) {
	data, source := b.TempDir(), *largeFolder
	if source == "" {
		source = strings.Replace(simulatedBucket(b, 100*time.Millisecond, 1_000_000), "logs/", "logs/all/", 1)
	}
	s := start(b, "--allow-path", data, "--allow-path", cmp.Or(*largeFolder, data))
	s.data = data
	browser := openBrowser(b, s.link)
	browser.visit(s.wizard(source, "out"))
	browser.expect(".more-entries")
	browser.eval(`addEventListener("click", () => { window.clicked = performance.now(); window.took = 0 }, true),
		addEventListener("htmx:afterSettle", () => requestAnimationFrame(() => setTimeout(() => window.took ||= performance.now() - clicked)))`)
	var times []time.Duration
	for b.Loop() {
		browser.click(".more-entries")
		times = append(times, browser.took())
	}
	report(b, times)
}

// took waits for the time that a benchmark's script has measured.
func (b *browser) took() time.Duration {
	b.until("window.took")
	took, err := time.ParseDuration(b.eval(`took + "ms"`))
	must(b.t, err)
	return took
}

func report(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(times[len(times)-1].Milliseconds()), "worst-ms")
}
