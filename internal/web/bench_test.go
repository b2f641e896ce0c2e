package web_test

import (
	"cmp"
	"flag"
	"slices"
	"testing"
	"time"
)

var (
	previewBucket = flag.String("bucket", "", "the `URL` of a bucket for BenchmarkFirstPreview (default: 3 million simulated keys)")
	previewGlob   = flag.String("glob", "**/*5.log", "the glob that it types")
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
		browser.until("window.took")
		took, err := time.ParseDuration(browser.eval(`took + "ms"`))
		must(b, err)
		times = append(times, took)
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(times[len(times)-1].Milliseconds()), "worst-ms")
}
