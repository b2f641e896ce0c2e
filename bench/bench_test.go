//go:build unix

package main

import (
	"context"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/pattern"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestMain(m *testing.M) { servers.Main(m) }

func TestTinyRun(t *testing.T) {
	b := &bench{sluice: servers.Sluice(t), scale: 0.002, patience: time.Minute, out: t.Output()}
	chosen := must(choose([]string{
		"help", "match", "local-*", "copy-*", "verify", "load-gzip", "iceberg-load", "again-*", "scan", "list-quarter-*", "list-excluded-tree", "list-han",
	}, 0))
	outcomes, err := b.run(t.Context(), chosen)
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range outcomes {
		if o.ours.err != nil {
			t.Errorf("%s: %v", o.name, o.ours.err)
		}
	}
}

func TestOnlyRightAnswersCount(t *testing.T) {
	printing := func(name, script string) entrant { return entrant{name: name, args: []string{"sh", "-c", script}} }
	answer := listingCheck{}
	answer.want.add("a")
	answer.want.add("b")
	w := workload{prepare: func(_ context.Context, r *race) error {
		hopeless := printing("hopeless", "echo a; echo b")
		hopeless.floor = time.Hour
		r.check, r.ours = answer.check, printing("sluice", "echo a; echo b")
		r.rivals = []entrant{
			printing("misses", "echo a"), printing("doubles", "echo a; echo a"), printing("fails", "echo a; echo b; exit 1"),
			{name: "absent", args: []string{"no-such-program"}}, printing("right", "echo b; echo a"), printing("slow", "sleep 600"), hopeless,
		}
		return nil
	}}
	b := &bench{scratch: t.TempDir(), scale: 0.01, patience: time.Minute, out: io.Discard}
	o := must(b.raceAll(t.Context(), []workload{w}))[0]
	if best, _ := o.best(); best.entrant != "right" || len(o.peers) != 5 || !o.peers[4].wasCutOff() {
		t.Errorf("the best of %v is %q", o.peers, best.entrant)
	}
}

func TestCheckCopies(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "a"), []byte("abc"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := checkCopies(folder, map[string][]byte{"a": []byte("abc")}); err != nil {
		t.Error(err)
	}
	for _, want := range []map[string][]byte{{}, {"a": []byte("ab")}, {"a": []byte("abd")}, {"a": []byte("abcd")}, {"a": []byte("abc"), "b": nil}} {
		if checkCopies(folder, want) == nil {
			t.Errorf("it passes for %q", want)
		}
	}
}

func TestFolderSizes(t *testing.T) {
	keys := []string{"a", "in/1/x/a", "in/1/x/b", "in/1/y/a", "in/1/y/b", "in/1/z", "in/2/x/a", "in/file"}
	sizes := folderSizes(keys, "in/", must(pattern.Compile(pattern.Options{Globs: []string{"in/*/x/*"}})))
	if slices.Sort(sizes); !slices.Equal(sizes, []int{1, 1, 2, 3, 3}) { // in/2/, in/2/x/, in/1/x/, in/ and in/1/
		t.Errorf("got %v", sizes)
	}
}

func TestWriteKeepsTheProse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "performance.md")
	if err := os.WriteFile(path, must(os.ReadFile(filepath.Join("..", docPath))), 0o666); err != nil {
		t.Fatal(err)
	}
	before, after, _ := readDoc(path)
	var outcomes []*outcome
	for i, peer := range []time.Duration{2, 8} {
		outcomes = append(outcomes, &outcome{
			workload: workload{name: []string{"load-csv", "other"}[i], about: "a <job>", layout: []origin{named, drawn}[i]}, target: target{speedup: 5},
			ours: result{wall: time.Second}, peers: []result{{entrant: "peer", wall: peer * time.Second}},
		})
	}
	for range 2 {
		if err := writeDoc(path, "Here.", outcomes); err != nil {
			t.Fatal(err)
		}
	}
	page := string(must(os.ReadFile(path)))
	for _, part := range []string{before, after, "| 2.0x | 5x (missed) |", "| 8.0x | 5x |", "2 layouts: 4.0x", "1 random ones alone: 8.0x"} {
		if strings.Count(page, part) != 1 {
			t.Errorf("the page does not hold %.60q once", part)
		}
	}
	var drawing struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(must(os.ReadFile(filepath.Join(filepath.Dir(path), chartName))), &drawing); err != nil || len(drawing.Bars) != 3 {
		t.Errorf("the chart has %d rectangles, its background among them: %v", len(drawing.Bars), err)
	}
}
