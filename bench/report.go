//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	docPath   = "docs/performance.md"
	chartName = "performance.svg"
	// The generated part of the page lies between these.
	docOpening = "<!-- go run ./bench -write replaces what follows -->\n"
	docClosing = "<!-- end of generated results -->\n"
)

var resultColumns = []string{"Job", "sluice", "Requests", "MB", "Best peer", "Time", "Requests", "MB", "Ratio", "Target"}

func (o *outcome) cells(title string) []string {
	cells := append([]string{title}, o.ours.cells()...)
	if best, found := o.best(); found {
		cells = append(append(cells, best.entrant), best.cells()...)
	} else {
		cells = append(cells, "", "", "", "")
	}
	return append(cells, o.ratioText(), o.target.judge(o))
}

func (r result) cells() []string {
	number := func(n int) string { return strings.TrimPrefix(humanize.Comma(int64(n)), "0") }
	switch {
	case r.wasCutOff():
		return []string{"over " + seconds(r.wall), "", ""}
	case r.err != nil:
		return []string{"failed", "", ""}
	}
	return []string{seconds(r.wall), number(r.requests), number(r.megabytes)}
}

func (o *outcome) ratioText() string {
	ratio, raced := o.ratio()
	switch best, _ := o.best(); {
	case !raced:
		return ""
	case best.wasCutOff():
		return fmt.Sprintf("over %.1fx", ratio)
	case ratio < 2:
		return fmt.Sprintf("%.2fx", ratio)
	}
	return fmt.Sprintf("%.1fx", ratio)
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// meanOfLayouts says in a sentence how the listings went, or nothing if none was raced.
func meanOfLayouts(outcomes []*outcome) string {
	count, ratio := meanRatio(outcomes, named, drawn)
	if count == 0 {
		return ""
	}
	text := fmt.Sprintf("Geometric mean over %d layouts: %.1fx the best peer (target: 18x).", count, ratio)
	if count, ratio := meanRatio(outcomes, drawn); count > 0 {
		text += fmt.Sprintf(" Over the %d random ones alone: %.1fx.", count, ratio)
	}
	if count, ratio := meanRatio(outcomes, named); count > 0 {
		text += fmt.Sprintf(" Over the %d named ones: %.1fx.", count, ratio)
	}
	return text + "\n"
}

func printResults(w io.Writer, outcomes []*outcome) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(resultColumns, "\t"))
	for _, o := range outcomes {
		fmt.Fprintln(table, strings.Join(o.cells(o.name), "\t"))
	}
	table.Flush()
	fmt.Fprint(w, meanOfLayouts(outcomes))
}

// readDoc returns the prose on either side of the generated part.
func readDoc(path string) (before, after string, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", "", fmt.Errorf("%w; run it from the root of the repository", err)
	}
	before, rest, _ := strings.Cut(string(text), docOpening)
	_, after, found := strings.Cut(rest, docClosing)
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %q and %q", path, docOpening, docClosing)
	}
	return before + docOpening, docClosing + after, nil
}

func writeDoc(path, conditions string, outcomes []*outcome) error {
	before, after, err := readDoc(path)
	if err != nil {
		return err
	}
	var page strings.Builder
	row := func(cells []string) { fmt.Fprintf(&page, "| %s |\n", strings.Join(cells, " | ")) }
	fmt.Fprintf(&page, "%s\n| Job | Best peer | sluice's speed |\n|---|---|--:|\n", before)
	for _, h := range headlines(outcomes) {
		row([]string{h.job, h.peer, h.ratioText})
	}
	fmt.Fprintf(&page, "\n![The same ratios, as bars](%s)\n\n%s\n\n## Every result\n\n", chartName, conditions)
	row(resultColumns)
	page.WriteString("|---|--:|--:|--:|---|--:|--:|--:|--:|---|\n")
	for _, o := range outcomes {
		row(o.cells(o.about))
	}
	fmt.Fprintf(&page, "\n%s\n%s", meanOfLayouts(outcomes), after)
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), chartName), chart(headlines(outcomes)), 0o666); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(page.String()), 0o666)
}

// conditions names the machine and the peers.
func (b *bench) conditions() string {
	text := fmt.Sprintf("Measured on %d cores", runtime.NumCPU())
	cpus, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(cpus); model != nil {
		text += " of an " + string(model[1])
	}
	text += fmt.Sprintf(" (%s/%s) with %s", runtime.GOOS, runtime.GOARCH, runtime.Version())
	for _, args := range [][]string{{"rclone", "version"}, {"s5cmd", "version"}, {"duckdb", "--version"}, {"fd", "--version"}, {"node", "--version"}} {
		if output, err := exec.Command(args[0], args[1:]...).Output(); err == nil {
			text += fmt.Sprintf(", %s %s", args[0], regexp.MustCompile(`\d+\.\d+\S*`).Find(output))
		}
	}
	if b.plain {
		text += ", over plain HTTP"
	}
	if b.scale < 1 || b.faults > 0 {
		text += fmt.Sprintf(", at `-scale %g -faults %g`", b.scale, b.faults)
	}
	return text + "."
}
