package ledger

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Tx reads and changes a ledger during [Writer.Update].
type Tx struct {
	scope
	writer   *Writer
	claimed  map[string]Claim
	released []string
}

// A Claim says that a writer is sending a file to a path, or removing it from there.
type Claim struct {
	Writer   WriterID
	ID, Path string
}

// Slot returns a string that is the same for all paths that some file system
// takes for one, by letter case or by the spelling of accents.
func Slot(path string) string {
	if !strings.ContainsFunc(path, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(path)
	}
	return strings.ToLower(strings.ToUpper(norm.NFC.String(path)))
}

// Occupants returns the entries whose paths have one of these slots.
func (tx *Tx) Occupants(slots []string) ([]Entry, error) {
	return tx.entriesIn("slot", slots)
}

// Put stores entries as they are. Their IDs must differ.
func (tx *Tx) Put(entries []Entry) error {
	columns := tx.entryColumns() + ", slot"
	now := time.Now()
	names := strings.Split(columns, ", ")
	values := make([]any, 0, len(entries)*(1+len(names)))
	for _, e := range entries {
		if e.At.IsZero() {
			e.At = now
		}
		values = append(appendEntry(append(values, tx.destination), e), []byte(Slot(e.Occupies())))
	}
	replace := " on conflict (destination, id) do update set (" + strings.Join(names[1:], ", ") + ") = (excluded." + strings.Join(names[1:], ", excluded.") + ")"
	return tx.insert("sluice_ledger_files (destination, "+columns+")", 1+len(names), values, replace)
}

// Record stores entries as [Ledger.Record] says.
func (tx *Tx) Record(entries []Entry) error {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	latest, err := tx.Get(ids)
	if err != nil {
		return err
	}
	for _, e := range entries {
		latest[e.ID] = e.After(latest[e.ID])
	}
	return tx.Put(slices.SortedFunc(maps.Values(latest), func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) }))
}

// Delete removes entries.
func (tx *Tx) Delete(ids []string) error {
	return inLists(ids, func(list string, args []any) error {
		return tx.exec("delete from sluice_ledger_files where destination = ? and id in "+list, args...)
	})
}

// Clear removes all entries.
func (tx *Tx) Clear() error { return tx.exec("delete from sluice_ledger_files where destination = ?") }

// Claims returns the claims of all writers, as they were when tx began.
func (tx *Tx) Claims() ([]Claim, error) {
	claims := slices.AppendSeq(make([]Claim, 0, len(tx.writer.claims)), maps.Values(tx.writer.claims))
	for _, side := range []string{"<", ">"} { // as two ranges, to pass over our own rows unread
		err := tx.query(func(rows *sql.Rows) error {
			var c Claim
			err := rows.Scan(&c.Writer, &c.ID, &c.Path)
			claims = append(claims, c)
			return err
		}, "select writer, id, path from sluice_ledger_claims where destination = ? and writer "+side+" ?", tx.writer.ID)
		if err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// Claim stores claims, which are this writer's or [Nobody]'s.
func (tx *Tx) Claim(claims []Claim) error {
	values := make([]any, 0, 4*len(claims))
	for _, c := range claims {
		values = append(values, tx.destination, int64(c.Writer), []byte(c.ID), []byte(c.Path))
		if c.Writer == tx.writer.ID {
			tx.claimed[c.ID] = c
		}
	}
	return tx.insert("sluice_ledger_claims", 4, values, " on conflict do nothing")
}

// Release removes a writer's claims on these files.
func (tx *Tx) Release(writer WriterID, ids []string) error {
	if writer == tx.writer.ID {
		tx.released = append(tx.released, ids...)
	}
	return inLists(ids, func(list string, args []any) error {
		return tx.exec("delete from sluice_ledger_claims where destination = ? and writer = ? and id in "+list, append([]any{int64(writer)}, args...)...)
	})
}

// Settings returns what the destination last asked its ledger to remember.
func (s scope) Settings() (settings []byte, err error) {
	err = s.query(func(rows *sql.Rows) error { return rows.Scan(&settings) },
		"select settings from sluice_ledger_destinations where destination = ?")
	return settings, err
}

// SetSettings replaces what [Tx.Settings] returns.
func (tx *Tx) SetSettings(settings []byte) error {
	statement := tx.dialect.rebind("update sluice_ledger_destinations set settings = ? where destination = ?")
	_, err := tx.on.ExecContext(tx.ctx, statement, settings, tx.destination)
	return err
}

// Writer returns whose transaction this is.
func (tx *Tx) Writer() WriterID { return tx.writer.ID }
