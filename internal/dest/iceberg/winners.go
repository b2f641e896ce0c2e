package iceberg

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// The kv map has the winner of each key, in the order of the keys. For each source
// file it has the span of its keys, so that undoing the file reads only those.

// winnersPage is how many winners are read or changed at once.
const winnersPage = 16 << 10

// A winner is the row that has a key.
type winner struct {
	// file is escaped, and empty if the key has been vacated.
	file, sequence string
	rank, loadedAt int64
	// batch and serial identify the row until it is committed.
	batch, serial int64
	// vacated is one more than the number of the batch's update that vacated the key, or zero.
	vacated int64
	// shared is 1 if another file has had a row with the key.
	shared int64
}

func (w *winner) fields() ([]*int64, []*string) {
	return []*int64{&w.rank, &w.loadedAt, &w.batch, &w.serial, &w.shared, &w.vacated}, []*string{&w.file, &w.sequence}
}

func parseWinner(r kv.Record) (w winner, err error) {
	numbers, texts := w.fields()
	err = unpack(r.Value, numbers, texts)
	return w, err
}

func (w winner) record(key string) kv.Record {
	return kv.Record{Key: key, Status: present, Value: pack(w.fields())}
}

// A keySpan has the least and the greatest of some keys of winners. The zero span has none.
type keySpan struct{ first, last string }

func (s keySpan) with(key string) keySpan {
	if key == "" {
		return s
	}
	return keySpan{min(cmp.Or(s.first, key), key), max(s.last, key)}
}

// keySpans are by escaped file.
type keySpans map[string]keySpan

func (t tx) spansOf(files []string) (keySpans, error) {
	if len(files) == 0 {
		return nil, nil
	}
	keys := make([]string, len(files))
	for i, file := range files {
		keys[i] = t.head.Winners.key(spanKind, file)
	}
	records, err := t.records.Get(t.ctx, keys, true)
	spans := keySpans{}
	for i := 0; i < len(records) && err == nil; i++ {
		if records[i].Status != "" {
			var span keySpan
			err = unpack(records[i].Value, nil, []*string{&span.first, &span.last})
			spans[files[i]] = span
		}
	}
	return spans, err
}

// widenSpans has the stored spans take in these.
func (t tx) widenSpans(more keySpans) error {
	files := slices.Collect(maps.Keys(more))
	stored, err := t.spansOf(files)
	for i := 0; i < len(files) && err == nil; i++ {
		was := stored[files[i]]
		if span := was.with(more[files[i]].first).with(more[files[i]].last); span != was {
			err = t.records.Put(t.ctx, kv.Record{Key: t.head.Winners.key(spanKind, files[i]), Status: present, Value: pack(nil, []*string{&span.first, &span.last})})
		}
	}
	return err
}

// changeWinners replaces each winner in a span for which change returns true, and forgets it if that makes it the zero winner.
func (t tx) changeWinners(span keySpan, change func(key string, w *winner) bool) error {
	for within := (kv.Range{Prefix: t.head.Winners.key(winnerKind, ""), From: span.first}); ; {
		var changed []kv.Record
		var parseErr error
		err := t.records.Scan(t.ctx, []kv.Range{within}, true, func(r kv.Record) bool {
			if r.Key > span.last {
				return false
			}
			var w winner
			if w, parseErr = parseWinner(r); parseErr != nil || !change(r.Key, &w) {
				return parseErr == nil
			}
			if changed = append(changed, kv.Record{Key: strings.Clone(r.Key)}); w != (winner{}) {
				changed[len(changed)-1] = w.record(changed[len(changed)-1].Key)
			}
			return len(changed) < winnersPage
		})
		for i := 0; i < len(changed) && err == nil; i++ {
			err = t.records.Put(t.ctx, changed[i])
		}
		if err = cmp.Or(err, parseErr); err != nil || len(changed) < winnersPage {
			return err
		}
		within.From = changed[len(changed)-1].Key + "\x00"
	}
}

func (t tx) vacate(entries []ledger.Entry) error {
	since := map[string]int64{}
	for _, e := range entries {
		since[ledger.Escape(e.ID)] = e.Since
	}
	spans, err := t.spansOf(slices.Collect(maps.Keys(since)))
	var all keySpan
	for _, span := range spans {
		all = all.with(span.first).with(span.last)
	}
	if err != nil || all == (keySpan{}) {
		return err
	}
	return t.changeWinners(all, func(_ string, w *winner) bool {
		if from, picked := since[w.file]; !picked || w.loadedAt < from {
			return false
		}
		wasShared := w.shared != 0
		if *w = (winner{}); wasShared {
			*w = winner{batch: t.id, vacated: t.update + 1, shared: 1}
			t.vacancies.Shared++
			t.vacancies.Open++
		}
		return true
	})
}

func (t tx) Vacancies() (load.Vacancies, error) { return *t.vacancies, nil }

func (t tx) ForgetKeys() error {
	// Rows that are set aside could no longer be beaten.
	if t.live.merging.isPending() {
		if err := t.live.store(t.ctx); err != nil {
			return err
		}
	}
	set(&t.workspace, &t.head.Winners, t.newSpace())
	return nil
}

func (t tx) relocateWinners(move load.Move) error {
	spans := keySpans{}
	err := t.changeWinners(keySpan{last: t.head.Winners.key(winnerKind+1, "")}, func(key string, w *winner) bool {
		id, moves := move.Apply(ledger.Unescape(w.file))
		if moves {
			w.file = ledger.Escape(id)
			spans[w.file] = spans[w.file].with(strings.Clone(key))
		}
		return moves
	})
	if err != nil {
		return err
	}
	return t.widenSpans(spans)
}
