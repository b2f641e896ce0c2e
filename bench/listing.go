//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/testkit/layouts"
	"example.com/sluice/pattern"
)

const (
	randomLayouts = 8
	// handPrefixes is how many prefixes a careful user might work out for s5cmd.
	handPrefixes = 16
	checkers     = 64
)

// rcloneGlobs respells the selections that rclone's filters cannot say.
var rcloneGlobs = map[string][]string{
	"quarter-of-hourly-logs": {"logs/api/2026/0[1-3]/**"},
	"hive-from-a-month-on":   {"sales/country=*/y=2025/m=0[89]/**", "sales/country=*/y=2025/m=1?/**", "sales/country=*/y=2026/**"},
	"date-leads-name":        {"drop/2025-0[2-8]-*.log"},
	"date-follows-family":    {"in/*_202603??_[0-2].csv"},
}

func listingWorkloads(seed uint64) []workload {
	oneFolder := layouts.Layout{
		Templates: []string{"logs/<00..23>/node-<01..40>.gz"}, Selection: pattern.Options{Globs: []string{"logs/09/*.gz"}},
	}
	list := []workload{
		{name: "scan", about: "`ls --unsorted`, 10 million keys", prepare: prepareScan},
		{name: "one-folder", about: "`ls`, one folder of 40 files", prepare: func(_ context.Context, r *race) error {
			err := prepareListing(r, oneFolder)
			r.target = target{requests: 1}
			return err
		}},
	}
	add := func(layout layouts.Layout, origin origin) {
		list = append(list, workload{
			name: "list-" + layout.Name, about: "`ls`, " + layout.Name, layout: origin,
			prepare: func(_ context.Context, r *race) error { return prepareListing(r, layout) },
		})
	}
	for _, layout := range layouts.Named() {
		add(layout, named)
	}
	for i := range uint64(randomLayouts) {
		add(layouts.Random(seed+i), drawn)
	}
	return list
}

func prepareListing(r *race, layout layouts.Layout) error {
	p, err := pattern.Compile(layout.Selection)
	if err != nil {
		return err
	}
	all := layout.Keys()
	keys := make([]string, max(r.scaled(len(all)), min(len(all), 1000)))
	for i := range keys {
		keys[i] = all[i*len(all)/len(keys)]
	}
	r.bucket.Generate(len(keys), func(i int) string { return keys[i] })

	selected := func(key string) bool { return p.Select(key, layout.Selection.Window.After) }
	prefix := p.Prefixes("", 1)[0]
	folder := prefix[:strings.LastIndexByte(prefix, '/')+1]
	// A peer may print too much, and is not charged for the filter that it would then need.
	answer := listingCheck{root: bucketURL, sorted: true, peerKey: func(line string) (string, bool) {
		key, isURL := strings.CutPrefix(line, bucketURL)
		if !isURL {
			key = folder + line
		}
		return key, selected(key)
	}}
	for _, key := range keys {
		if selected(key) {
			answer.want.add(key)
		}
	}
	r.check = answer.check
	r.target = target{speedup: 2, minPeerTime: 300 * time.Millisecond, requests: maxListRequests(len(keys))}
	r.ours = r.sluiceWith(append([]string{"ls", bucketURL}, selectionFlags(layout.Selection)...)...)

	// Those that page through the same keys are in the order of their speed.
	prefixes, err := r.s5cmdListing(keys, p.Prefixes("", handPrefixes))
	duck := r.duckDB(":memory:", 1, fmt.Sprintf("FROM glob('%s%s**')", bucketURL, folder))
	duck.name = "DuckDB"
	filters := rcloneFilters(layout, folder)
	flat := rclone("flat", slices.Concat([]string{"lsf", "-R", "--files-only", "--fast-list"}, filters)...)
	paging := pagingTime(countUnder(keys, folder))
	duck.floor, duck.waits, flat.floor, flat.waits = paging, true, paging, true
	walk := rclone("walk", slices.Concat([]string{"lsf", "-R", "--files-only", "--disable", "ListR", "--checkers", fmt.Sprint(checkers)}, filters)...)
	walk.floor, walk.waits = sideBySide(folderSizes(keys, folder, p), checkers)
	r.rivals = []entrant{duck, prefixes, flat, walk}
	return err
}

// maxListRequests is the target for a first listing of a bucket with so many keys.
func maxListRequests(keys int) int {
	if keys >= 500_000 {
		return pages(keys) * 13 / 10
	}
	return 2*pages(keys) + 150
}

func selectionFlags(s pattern.Options) (flags []string) {
	for _, glob := range s.Globs {
		flags = append(flags, "--glob", glob)
	}
	for _, path := range s.Paths {
		flags = append(flags, "--path", path)
	}
	if s.Wildcard != "" {
		flags = append(flags, "--wildcard", s.Wildcard)
	}
	if w := s.Window; !w.After.IsZero() {
		flags = append(flags, "--modified-after", w.After.Format(time.RFC3339), "--modified-before", w.Before.Format(time.RFC3339))
	}
	return flags
}

// s5cmdListing lists several prefixes at once.
func (r *race) s5cmdListing(keys, prefixes []string) (entrant, error) {
	var script []byte
	var sizes []int
	for _, prefix := range prefixes {
		if size := countUnder(keys, prefix); size > 0 { // it takes an empty one for an error
			script, sizes = fmt.Appendf(script, "ls --show-fullpath '%s%s*'\n", bucketURL, prefix), append(sizes, size)
		}
	}
	path := filepath.Join(r.dir, "s5cmd-script")
	e := s5cmd("", "run", path)
	if len(sizes) > 1 {
		e.name = fmt.Sprintf("s5cmd, %d prefixes", len(sizes))
	}
	e.floor, e.waits = sideBySide(sizes, handPrefixes)
	return e, os.WriteFile(path, script, 0o666)
}

// rcloneFilters returns a selection as rclone's arguments, in which the first rule that matches decides.
func rcloneFilters(layout layouts.Layout, folder string) (args []string) {
	globs, respelled := rcloneGlobs[layout.Name]
	if !respelled {
		globs = layout.Selection.Globs
	}
	for _, glob := range slices.Backward(globs) {
		rule := "+ /"
		if rest, negated := strings.CutPrefix(glob, "!"); negated {
			rule, glob = "- /", rest
		}
		args = append(args, "--filter", rule+strings.TrimPrefix(glob, folder))
	}
	return append(args, "--filter", "- **", rcloneURL+folder)
}

// prepareScan has no peer. Paging through so many keys would take 1,000 seconds.
func prepareScan(_ context.Context, r *race) error {
	const keysPerSecond = 500_000
	count := r.scaled(10_000_000)
	r.check = listingCheck{root: bucketURL, want: r.generateTree(count, ".json")}.check
	r.target = target{within: time.Duration(count) * time.Second / keysPerSecond, requests: maxListRequests(count), megabytes: 200}
	r.ours = r.sluiceWith("ls", "--unsorted", bucketURL)
	return nil
}
