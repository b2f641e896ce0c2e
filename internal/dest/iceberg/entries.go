package iceberg

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/ledger"
)

// A space is a part of the kv map. Giving a ledger a new one clears it at once,
// and later merges leave the old one out.
type space uint32

// What follows the space in a key.
const (
	entryKind  = 'f' // and an ID
	failedKind = 'x' // and the ID of an entry in that state
	hashKind   = 'h' // and whether the file is the original, and hashes of its hash and its ID
	winnerKind = 'k' // and a row's key
	spanKind   = 's' // and an escaped ID
)

const (
	spaceBytes = 4
	// present is the status of a record that has only a value.
	present = "1"
)

func (s space) key(kind byte, rest string) string {
	return string(append(binary.BigEndian.AppendUint32(make([]byte, 0, 8), uint32(s)), kind)) + rest
}

func spaceOf(key string) space { return space(binary.BigEndian.Uint32([]byte(key[:spaceBytes]))) }

// entries is one ledger.
type entries struct {
	ctx context.Context
	*kv.Store
	space space
}

func (l entries) records(ids []string, values bool) ([]kv.Record, error) {
	keys, prefix := make([]string, len(ids)), l.space.key(entryKind, "")
	for i, id := range ids {
		keys[i] = prefix + id
	}
	return l.Get(l.ctx, keys, values)
}

func (l entries) lookup(ids []string) ([]ledger.Status, error) {
	records, err := l.records(ids, false)
	statuses := make([]ledger.Status, len(records))
	for i, r := range records {
		statuses[i] = parseStatus(r.Status)
	}
	return statuses, err
}

func (l entries) get(ids []string) (map[string]ledger.Entry, error) {
	records, err := l.records(ids, true)
	found := map[string]ledger.Entry{}
	for i := 0; i < len(records) && err == nil; i++ {
		if records[i].Status != "" {
			found[ids[i]], err = parseEntry(records[i])
		}
	}
	return found, err
}

func (l entries) page(q ledger.Query, size int) ([]ledger.Entry, error) {
	var ids []string
	kind := byte(entryKind)
	if q.State == ledger.Failed {
		kind, q.State = failedKind, ""
	}
	within := kv.Range{Prefix: l.space.key(kind, q.Prefix), From: l.space.key(kind, q.After+"\x00")}
	err := l.Scan(l.ctx, []kv.Range{within}, false, func(r kv.Record) bool {
		if id := r.Key[spaceBytes+1:]; strings.Contains(id, q.Contains) && (q.State == "" || strings.HasPrefix(r.Status, string(q.State)+"\x00")) {
			ids = append(ids, strings.Clone(id))
		}
		return len(ids) < size
	})
	if err != nil {
		return nil, err
	}
	return l.inOrder(ids)
}

func (l entries) inOrder(ids []string) (all []ledger.Entry, err error) {
	found, err := l.get(ids)
	for _, id := range ids {
		all = append(all, found[id])
	}
	return all, err
}

func (l entries) hashPrefix(hash string, original bool) string {
	rest := []byte{0}
	if original {
		rest[0] = 1
	}
	return l.space.key(hashKind, string(binary.BigEndian.AppendUint64(rest, xxh3.HashString(hash))))
}

// hashKey returns "" for an entry that has no hash.
func (l entries) hashKey(e ledger.Entry) string {
	if e.Hash == "" {
		return ""
	}
	return string(binary.BigEndian.AppendUint64([]byte(l.hashPrefix(e.Hash, e.Original)), xxh3.HashString(e.ID)))
}

func (l entries) withHash(hashes []string, original bool) ([]ledger.Entry, error) {
	wanted := map[string]bool{}
	var ranges []kv.Range
	for _, hash := range hashes {
		wanted[hash], ranges = true, append(ranges, kv.Range{Prefix: l.hashPrefix(hash, original)})
	}
	slices.SortFunc(ranges, func(a, b kv.Range) int { return strings.Compare(a.Prefix, b.Prefix) })
	var ids []string
	err := l.Scan(l.ctx, slices.Compact(ranges), true, func(r kv.Record) bool {
		ids = append(ids, strings.Clone(r.Value))
		return true
	})
	if err != nil {
		return nil, err
	}
	found, err := l.inOrder(ids)
	return slices.DeleteFunc(found, func(e ledger.Entry) bool { return !wanted[e.Hash] }), err
}

// replace gives each ID its entry, or none where that has no state.
func (l entries) replace(ids []string, next []ledger.Entry) error {
	earlier, err := l.get(ids)
	if err != nil {
		return err
	}
	var records []kv.Record
	for i, id := range ids {
		was, e, record := earlier[id], next[i], kv.Record{Key: l.space.key(entryKind, id)}
		if was.At = e.At; e.State == ledger.Failed && l.record(was) == l.record(e) {
			continue // or a poll would commit for as long as one file is bad
		} else if e.State != "" {
			record = l.record(e)
		}
		records = append(records, record)
		if e.State == ledger.Failed {
			records = append(records, kv.Record{Key: l.space.key(failedKind, id), Status: present})
		} else if was.State == ledger.Failed {
			records = append(records, kv.Record{Key: l.space.key(failedKind, id)})
		}
		from, to := l.hashKey(was), l.hashKey(e)
		if from != to && from != "" {
			records = append(records, kv.Record{Key: from})
		}
		if from != to && to != "" {
			records = append(records, kv.Record{Key: to, Status: present, Value: id})
		}
	}
	for _, r := range records {
		if err := l.Put(l.ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// storedEntry is an entry's fields in the order in which its value has them. New ones go at the ends.
type storedEntry struct {
	ledger.Entry
	remedies                     string
	modified, modifiedNanos, at  int64
	atNanos, isMoved, isOriginal int64
}

func (e *storedEntry) fields() ([]*int64, []*string) {
	return []*int64{
			&e.Size, &e.modified, &e.modifiedNanos, &e.at, &e.atNanos, &e.HeldSize, &e.Rows, &e.isMoved, &e.CopySize, &e.Archivals,
			&e.LoadedAt, &e.Since, &e.Rank, &e.isOriginal, &e.Revision,
		},
		[]*string{&e.Path, &e.Error, &e.remedies, &e.Held, &e.Hash, &e.Copy, &e.Run, &e.As}
}

func number(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (l entries) record(e ledger.Entry) kv.Record {
	stored := storedEntry{
		Entry: e, modified: e.ModTime.Unix(), modifiedNanos: int64(e.ModTime.Nanosecond()), at: e.At.Unix(), atNanos: int64(e.At.Nanosecond()),
		isMoved: number(e.Moved), isOriginal: number(e.Original),
	}
	if len(e.Remedies) > 0 {
		text, _ := json.Marshal(e.Remedies) // they hold only strings
		stored.remedies = string(text)
	}
	return kv.Record{Key: l.space.key(entryKind, e.ID), Status: string(e.State) + "\x00" + e.ReadWith + "\x00" + e.Version, Value: pack(stored.fields())}
}

func parseStatus(text string) ledger.Status {
	state, rest, _ := strings.Cut(strings.Clone(text), "\x00")
	readWith, version, _ := strings.Cut(rest, "\x00")
	return ledger.Status{State: ledger.State(state), Version: version, ReadWith: readWith}
}

func parseEntry(r kv.Record) (ledger.Entry, error) {
	var e storedEntry
	e.ID, e.Status = strings.Clone(r.Key[spaceBytes+1:]), parseStatus(r.Status)
	numbers, texts := e.fields()
	err := unpack(r.Value, numbers, texts)
	if err == nil && e.remedies != "" {
		err = json.Unmarshal([]byte(e.remedies), &e.Remedies)
	}
	if err != nil {
		return e.Entry, fmt.Errorf("the ledger's entry for %q is damaged: %w", e.ID, err)
	}
	e.ModTime, e.At = time.Unix(e.modified, e.modifiedNanos).UTC(), time.Unix(e.at, e.atNanos).UTC()
	e.Moved, e.Original = e.isMoved != 0, e.isOriginal != 0
	return e.Entry, nil
}

// pack writes how many numbers and texts there are, and then each.
func pack(numbers []*int64, texts []*string) string {
	data := append(make([]byte, 0, 256), byte(len(numbers)), byte(len(texts)))
	for _, n := range numbers {
		data = binary.AppendVarint(data, *n)
	}
	for _, text := range texts {
		data = append(binary.AppendVarint(data, int64(len(*text))), *text...)
	}
	return string(data)
}

var errPacking = errors.New("it is cut short, or from a newer sluice")

// unpack leaves the last fields as they are if fewer were packed.
func unpack(value string, numbers []*int64, texts []*string) error {
	if len(value) < 2 || int(value[0]) > len(numbers) || int(value[1]) > len(texts) {
		return errPacking
	}
	data := []byte(value[2:])
	for i := range int(value[0]) + int(value[1]) {
		n, size := binary.Varint(data)
		switch data = data[max(size, 0):]; {
		case size > 0 && i < int(value[0]):
			*numbers[i] = n
		case size > 0 && 0 <= n && n <= int64(len(data)):
			*texts[i-int(value[0])], data = string(data[:n]), data[n:]
		default:
			return errPacking
		}
	}
	return nil
}
