package crash_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
)

const (
	// draft marks the row that a run may or may not see before it is edited.
	draftID, draft = "20", "777"
	// slowFile is the one that proves the column code to be text. A bucket holds it
	// back until the others have committed, so that they must be loaded again.
	slowFile = "new/text.csv"
	// The large file's rows have the IDs from firstLargeID on.
	firstLargeID, largeRows = 1000, 300
)

// The files are old enough to need no settling, and to be archived.
var firstDay = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func (w *world) writeFirstDay() {
	w.put("old/changed.csv", "id,n\n1,1\n2,2\n")
	w.put("old/grown.csv", "id,n\n3,3\n")
	w.put("old/gone.csv", "id,n\n4,4\n")
	w.put("old/same.csv", "id,n\n5,5\n")
}

// writeSecondDay changes, grows and removes files, and adds some whose types
// disagree and whose dates only another file can settle.
func (w *world) writeSecondDay() {
	w.put("old/changed.csv", "id,n\n1,10\n6,6\n")
	w.appendRow("old/grown.csv", "7,7")
	w.remove("old/gone.csv")
	w.put("new/ambiguous.csv", "id,n,code,due\n10,1.5,1.5,04/09/2025\n")
	w.put("new/dated.csv", "id,code,due\n11,2.25,25/09/2025\n")
	w.put("new/number.csv", "id,code\n12,3.5\n")
	w.put(slowFile, "id,code\n13,007\n14,x\n")
	w.put("new/again.csv", "id,n\n5,55\n")
	w.put("new/edited.csv", "id,n\n"+draftID+","+draft+"\n")
	w.put("new/growing.csv", "id,n\n21,21\n")
	if w.followsDeletions() {
		w.put("new/brief.csv", "id,n\n30,30\n")
	}
	for key, body := range w.moreFiles {
		w.putAt(key, body, firstDay)
	}
	if w.large {
		body, padding := []byte("id,padding\n"), strings.Repeat("x", 30_000)
		for i := range largeRows {
			body = fmt.Appendf(body, "%d,%s\n", firstLargeID+i, padding)
		}
		w.put("new/large.csv", string(body))
	}
}

// editSource makes the last changes to the source, unless they have been made.
func (w *world) editSource() {
	if w.edited {
		return
	}
	w.edited = true
	w.appendRow("new/growing.csv", "22,22")
	w.put("early/late.csv", "id,n\n23,23\n")
	w.remove("new/brief.csv")
	if !w.archive { // or else each version might rightly count as a file of its own
		w.put("new/edited.csv", "id,n\n20,20\n")
	}
}

// expectedIDs returns the first field of each row that the destination should
// end with. It is worked out by hand, so that a clean run is not its own judge.
func (s *scenario) expectedIDs() []int {
	if s.ids != nil {
		return s.ids
	}
	ids := []int{1, 3, 5, 6, 7, 10, 11, 12, 13, 14, 20, 21, 22, 23}
	if s.mode != "upsert" {
		ids = append(ids, 5)
	}
	if !s.followsDeletions() {
		ids = append(ids, 4)
	}
	switch {
	case s.mode == "upsert":
		ids = append(ids, 2)
	case s.archive && s.loads(): // the first day's files had gone, so their successors are new
		ids = append(ids, 1, 2)
	case s.archive: // and a successor's copy takes the place of the first
		ids = slices.DeleteFunc(ids, func(id int) bool { return id == 3 })
	}
	for i := 0; s.large && i < largeRows; i++ {
		ids = append(ids, firstLargeID+i)
	}
	slices.Sort(ids)
	return ids
}

// put writes a source file all at once, with a later time than any before it.
func (w *world) put(key, body string) {
	w.clock = w.clock.Add(time.Minute)
	w.putAt(key, body, w.clock)
}

func (w *world) putAt(key, body string, modified time.Time) {
	if w.from == bucket {
		w.sim.Bucket("in").PutFile(key, s3sim.File{Body: []byte(body), ModTime: modified})
		return
	}
	path, whole := filepath.Join(w.source, key), w.source+".part"
	must(w.T, os.MkdirAll(filepath.Dir(path), 0o777))
	must(w.T, os.WriteFile(whole, []byte(body), 0o666))
	must(w.T, os.Chtimes(whole, modified, modified))
	must(w.T, os.Rename(whole, path))
}

// appendRow adds to a file as a logger would, which starts it anew if it has gone.
func (w *world) appendRow(key, row string) {
	body := []byte("id,n\n")
	if w.from == bucket {
		body = w.sim.Bucket("in").Get(key).Body
	} else if present, err := os.ReadFile(filepath.Join(w.source, key)); err == nil {
		body = present
	}
	w.put(key, string(body)+row+"\n")
}

func (w *world) remove(key string) {
	if w.from == bucket {
		w.sim.Bucket("in").Delete(key)
	} else {
		must(w.T, os.RemoveAll(filepath.Join(w.source, key)))
	}
}
