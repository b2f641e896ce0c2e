package discover

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"example.com/sluice/store"
)

// hints are where an earlier listing found its pages to begin. They only say where to
// cut ranges, and a bad cut loses nothing, so any bytes at all give an exact answer.
type hints struct {
	Version int      `json:"version"`
	Cuts    []string `json:"cuts"`
}

const (
	hintsVersion = 1
	// maxCuts is enough for about 100 million keys, in a few megabytes.
	maxCuts = 100_000
	// tallies is how many runs of keys a page is counted in, and spareTallies how many of them
	// a range leaves free: for new keys, and for the one that shows that the range has ended.
	tallies, spareTallies = 50, 2
)

// parseHints returns the cuts in order, or none if the bytes are not hints.
func parseHints(data []byte) []string {
	var h hints
	if json.Unmarshal(data, &h) != nil || h.Version != hintsVersion || len(h.Cuts) > maxCuts || !slices.IsSorted(h.Cuts) {
		return nil
	}
	return h.Cuts
}

// cutsIn returns the cuts that lie inside a span.
func cutsIn(cuts []string, s span) []string {
	if s.to != "" {
		end, _ := slices.BinarySearch(cuts, s.to)
		cuts = cuts[:end]
	}
	start, _ := slices.BinarySearch(cuts, justAfter(s.from))
	return cuts[start:]
}

// A hintedJob sends no request. It stands for the ranges that hints give for a span, and
// releases them a batch at a time, for as long as they turn out to hold keys.
type hintedJob struct {
	*bucketListing
	span
}

func (j *hintedJob) run(context.Context) plan {
	return func(int) []part { return j.addHinted(nil, j.span, bucketWorkers/4) }
}

// addHinted appends jobs for the first few hinted ranges of a span, and one for the rest.
func (l *bucketListing) addHinted(parts []part, s span, few int) []part {
	for _, cut := range cutsIn(l.cuts, s) {
		if l.harvest.misleads(l.pageSize) {
			break
		}
		if few == 0 {
			return append(parts, part{job: &hintedJob{l, s}})
		}
		before := len(parts)
		if parts = l.addRange(parts, rangeJob{span: span{s.from, cut}, hinted: true}); len(parts) > before {
			l.credit++ // it is no guess
			few--
		}
		s.from = cut
	}
	return l.addRange(parts, rangeJob{span: s})
}

// A harvest is what the hinted ranges have held so far. Only plans touch it.
type harvest struct{ ranges, keys int }

// misleads reports whether the keys have gone, or the hints are another listing's.
func (h harvest) misleads(pageSize int) bool {
	const enoughToTell = 16
	return h.ranges >= enoughToTell && h.keys < h.ranges*pageSize/4
}

// A tally is a run of keys that a listing has read.
type tally struct {
	first string
	keys  int
}

// A survey gathers the hints for the next listing. Only plans touch it.
//
// It gives none where the listing jumped over dead keys. What it saw says nothing
// of how many those are, and a range that ran on into them would be slower than a jump.
type survey struct {
	pageSize int
	tallies  []tally
	// firstJump is the least key at which a page was mostly dead, or "", and lastLive the last live key seen.
	firstJump, lastLive string
	tooLarge            bool
}

// A sighting is what one page adds to a survey.
type sighting struct {
	tallies        []tally
	jump, lastLive string
}

// sight measures a page, of which the job keeps the span read.
func (j *rangeJob) sight(req store.ListRequest, page store.Page, read span) (s sighting) {
	names := namesOf(page)
	start, _ := slices.BinarySearch(names, j.from)
	names = names[start:]
	// Where no selected key is in a subfolder, any request rolls them up, and they cost an entry each.
	flat := req.Folders && j.flatness.isFlat(j.pattern, req.Prefix)
	step, looked, dead := max(j.pageSize/tallies, 1), 0, 0
	for run := range slices.Chunk(names, step) {
		if looked++; !j.pattern.Live(run[0]) && (!flat || !isFolder(run[0])) {
			dead, s.jump = dead+1, run[0]
		} else {
			s.lastLive = run[0]
		}
		t := tally{first: strings.Clone(sendable(run[0]))}
		for _, name := range run {
			if read.holds(name) && (flat || !req.Folders || !isFolder(name)) {
				t.keys++
			}
		}
		if t.keys > 0 {
			s.tallies = append(s.tallies, t)
		}
	}
	if 2*dead <= looked {
		s.jump = ""
	}
	return s
}

func (v *survey) add(s sighting) {
	if s.jump != "" && (v.firstJump == "" || s.jump < v.firstJump) {
		v.firstJump = s.jump
	}
	if v.lastLive = max(v.lastLive, s.lastLive); v.tooLarge {
		return
	}
	if v.tallies = append(v.tallies, s.tallies...); len(v.tallies) > 2*maxCuts {
		v.pack()
	}
}

// pack joins neighbouring tallies into ones that nearly fill a page.
func (v *survey) pack() {
	slices.SortFunc(v.tallies, func(a, b tally) int { return strings.Compare(a.first, b.first) })
	room := v.pageSize - max(v.pageSize*spareTallies/tallies, 1)
	var packed []tally
	for _, t := range v.tallies {
		if last := len(packed) - 1; last >= 0 && packed[last].keys+t.keys <= room {
			packed[last].keys += t.keys
		} else {
			packed = append(packed, t)
		}
	}
	if v.tallies = packed; len(packed) > maxCuts {
		v.tallies, v.tooLarge = nil, true
	}
}

// hints returns nil where the next listing would gain nothing.
func (v *survey) hints() []byte {
	v.pack()
	// One more page of dead keys, after the last that is live, is only where the listing ended.
	if len(v.tallies) < 2 || v.firstJump != "" && v.firstJump < v.lastLive {
		return nil
	}
	h := hints{Version: hintsVersion}
	for _, t := range v.tallies[1:] {
		h.Cuts = append(h.Cuts, t.first)
	}
	data, _ := json.Marshal(h) // strings always encode
	return data
}
