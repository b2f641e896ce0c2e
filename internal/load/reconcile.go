package load

import (
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// A ledger describes one table. The table may be emptied, since a consumer may
// drain it. But one that has been dropped, restored or rebuilt is another table,
// and the ledger must be brought to agree with the rows that it holds.

// A repair is what that takes.
type repair struct {
	// dropped says that the table is gone or new, so the ledger goes too.
	dropped bool
	// entries makes due the files that the ledger and the table disagree on.
	entries map[string]ledger.Entry
	// checked says that the table's identity is to be remembered anew.
	checked bool
}

// replaced reports whether the table is not known to be the one last seen.
func (t *target) replaced() bool {
	switch {
	case !t.Exists:
		return t.has(schema.FileColumn) && t.Intent == nil // it may bring rows from under another name
	case t.Home != "" && t.Home != t.seen.Home:
		return false // it was restored together with its ledger
	}
	return t.Identity != "" && t.Identity != t.seen.Identity || t.seen.Mark != NoMark && t.seen.Mark < t.Mark
}

// needsRepair reports whether the next transaction has work to do before its own.
func (t *target) needsRepair() bool {
	return t.Intent != nil || t.Exists != t.seen.Exists || t.replaced()
}

func (t *target) check(r Reader) (repair, error) {
	if !t.seen.Exists || !t.replaced() {
		return repair{dropped: t.Exists && !t.seen.Exists}, nil
	}
	counts, err := r.Census(nil)
	if err != nil {
		return repair{}, err
	}
	held, anyRows := map[string]holding{}, false
	var newest int64
	for _, c := range counts {
		anyRows = anyRows || c.Rows > 0 && (c.ID != "" || !t.has(schema.FileColumn))
		if strings.Contains(c.ID, ":/") { // whatever else is in _file, sluice did not write it
			held[c.ID], newest = held[c.ID].with(c), max(newest, c.LoadedAt)
		}
	}
	if !anyRows || !t.has(schema.FileColumn) {
		return repair{dropped: t.Exists && !anyRows, checked: true}, nil
	}
	found := repair{entries: map[string]ledger.Entry{}, checked: true}
	when, _ := t.stamp(schema.LoadedAtColumn)
	timed := newest != 0 && when.Type.Kind != column.Date
	for e, err := range entries(r.Page, ledger.Query{}) {
		if err != nil {
			return repair{}, err
		}
		rows, present := held[e.ID]
		delete(held, e.ID)
		switch {
		case isOwn(e) && e.Original && timed && e.LoadedAt > newest:
			e.Original = false // the rows that it vouches for came after the dump
			found.entries[e.ID] = e
			continue
		case isOwn(e), e.Rows == 0 && (!present || e.Holds() || e.Since != 0):
			continue
		case e.Rows > 0 && t.Upserted && timed && e.LoadedAt <= newest:
			continue // later files may have taken all its keys
		case e.Rows > 0 && present && (!timed || rows.latest == e.LoadedAt):
			continue
		}
		found.entries[e.ID] = rows.entry(e)
	}
	for id, rows := range held {
		found.entries[id] = rows.entry(ledger.Entry{ID: id, Path: path.Base(id), ModTime: time.UnixMicro(rows.latest)})
	}
	return found, nil
}

// A holding sums up a table's rows from one name.
type holding struct {
	// rows counts those of the latest load.
	rows, latest int64
	loads        int
}

func (h holding) with(c Count) holding {
	if h.loads++; c.LoadedAt >= h.latest {
		h.rows, h.latest = c.Rows, c.LoadedAt
	}
	return h
}

// entry makes a file due, in place of these rows. Which bytes they came from is not known.
func (h holding) entry(e ledger.Entry) ledger.Entry {
	if !e.Holds() && h.loads > 1 {
		e.Since = h.latest
	}
	if h.latest < e.Since {
		h.rows = 0 // they are all of earlier files of this name
	}
	e.State, e.At, e.Error, e.Remedies = ledger.Forgotten, time.Now(), "", nil
	e.Held, e.Hash, e.Original, e.Rows, e.LoadedAt = "", "", false, h.rows, max(e.LoadedAt, h.latest, 1)
	e.Span, e.KeySum = ledger.Span{}, 0
	return e
}

// reconcile repairs the ledger if need be.
func (t *txn) reconcile() error {
	live := t.live
	needed, err := live.check(live.tx)
	switch {
	case err != nil:
		return err
	case needed.dropped:
		if err := t.forgetKeys(); err != nil {
			return err
		}
		live.state = state{Revision: live.Revision + 1, Stages: live.Stages}
		err = live.tx.Clear()
	case len(needed.entries) > 0:
		live.Revision, live.HasRows, live.GroupedBy = live.Revision+1, true, ""
		if live.Upserts != nil {
			live.Upserts.Unique = ""
		}
		t.tell(reconciled(len(needed.entries)))
		err = put(live.tx, inOrder(needed.entries))
	}
	if err != nil || !needed.checked {
		return err
	}
	if err := t.save(); err != nil { // marking may commit
		return err
	}
	return t.mark(live)
}

func reconciled(files int) remedy.Message {
	return remedy.Sprintf("the table was restored, rebuilt or renamed, and its rows differ from the ledger for %s; "+
		"those that the source still has are loaded again", english.Plural(files, "file", ""))
}

// identify remembers which table this is, to notice when it is made anew.
func (t *txn) identify(to *target) error {
	if to.Exists && to.Identity == to.seen.Identity && to.Home == to.seen.Home {
		return nil
	}
	return t.mark(to)
}

// markOnce marks the table before a run first changes its rows, so that any dump
// from before the run can be told from it.
func (t *txn) markOnce(to *target) error {
	if to.MarkedBy == t.RunID {
		return t.identify(to)
	}
	return t.mark(to)
}

func (t *txn) mark(to *target) error {
	if !to.seen.Exists || to.Stage != nil {
		return nil
	}
	if err := to.tx.Mark(to.Revision); err != nil {
		return err
	}
	if err := to.refresh(); err != nil {
		return err
	}
	to.Exists, to.Identity, to.Home, to.Mark, to.MarkedBy = true, to.seen.Identity, to.seen.Home, to.seen.Mark, t.RunID
	return nil
}
