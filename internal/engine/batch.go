package engine

import (
	"encoding/binary"
	"errors"
	"iter"
	"strings"
	"time"

	"example.com/sluice/store"
)

const (
	// batchSize is how many listed files make a batch.
	batchSize = 1000
	// recordsAtOnce is how many entries go into one transaction of a ledger.
	recordsAtOnce = 16_000
)

// A Cursor is a place in a run's discovery. The zero Cursor is its start.
type Cursor struct {
	Entity int `json:"entity"`
	// After is a key. It is held as bytes because keys need not be UTF-8.
	After []byte `json:"after,omitempty"`
	// Latest has the newest files of each series, as they were when the run began.
	// A newer one that comes meanwhile must not be mixed with them.
	Latest map[string]Rank `json:"latest,omitzero"`
}

// A Batch holds due files of one entity.
type Batch struct {
	Entity  int
	Objects []store.Object
	// Listed is when the files were seen in these versions.
	Listed time.Time
	// Next resumes discovery after this batch. MarshalBinary leaves it out.
	Next Cursor
}

const batchFormat = 1

var errBadBatch = errors.New("a saved batch of files is damaged, or was written by a newer sluice")

// MarshalBinary encodes the batch without changing any byte of a key.
func (b Batch) MarshalBinary() ([]byte, error) {
	data := []byte{batchFormat}
	number := func(n int64) { data = binary.AppendVarint(data, n) }
	text := func(s string) { number(int64(len(s))); data = append(data, s...) }
	moment := func(t time.Time) { number(t.Unix()); number(int64(t.Nanosecond())) }
	number(int64(b.Entity))
	moment(b.Listed)
	for _, o := range b.Objects {
		text(o.Key)
		number(o.Size)
		moment(o.ModTime)
		text(o.ETag)
	}
	return data, nil
}

// UnmarshalBinary reverses [Batch.MarshalBinary].
func (b *Batch) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != batchFormat {
		return errBadBatch
	}
	data = data[1:]
	var err error
	number := func() int64 {
		n, width := binary.Varint(data)
		if width <= 0 {
			err, data = errBadBatch, nil
			return 0
		}
		data = data[width:]
		return n
	}
	text := func() string {
		n := number()
		if n < 0 || n > int64(len(data)) {
			err, data = errBadBatch, nil
			return ""
		}
		s := string(data[:n])
		data = data[n:]
		return s
	}
	moment := func() time.Time { return time.Unix(number(), number()).UTC() }
	*b = Batch{Entity: int(number()), Listed: moment()}
	for len(data) > 0 {
		b.Objects = append(b.Objects, store.Object{Key: text(), Size: number(), ModTime: moment(), ETag: text()})
	}
	return err
}

// inBatches groups a listing's files, and hands its errors to failed.
func inBatches(listing iter.Seq2[store.Object, error], failed func(error)) iter.Seq[[]store.Object] {
	return func(yield func([]store.Object) bool) {
		var objects []store.Object
		for object, err := range listing {
			if err != nil {
				failed(err)
				continue
			}
			// A key may share its page's memory, which a sparse selection would pin.
			object.Key, object.ETag = strings.Clone(object.Key), strings.Clone(object.ETag)
			if objects = append(objects, object); len(objects) == batchSize {
				if !yield(objects) {
					return
				}
				objects = make([]store.Object, 0, batchSize)
			}
		}
		if len(objects) > 0 {
			yield(objects)
		}
	}
}
