package parquet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// Path names an output after its source, for people, and after the source's
// whole ID, to be unique. It keeps to characters that every reader takes, and
// does not begin as the names do that Spark and Hive pass over.
func (*converter) Path(id string, archivals int64) string {
	const longestStem = 64
	stem := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, path.Base(id))
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", archivals, id))
	return strings.TrimLeft(fmt.Sprintf("%.*s-%x.parquet", longestStem, stem, sum[:12]), "_-")
}

// A reading is one source file on its way through a converter.
type reading struct {
	file      dest.File
	observer  dest.Observer
	converter *schema.Converter
	progress  dest.Progress

	// output is nil if the file is only being surveyed.
	output *output
	rows   int64
	hash   string
	notes  []remedy.Message
}

// Convert implements [files.Converter].
func (c *converter) Convert(ctx context.Context, file dest.File, to store.Store, key string, observer dest.Observer) (files.Output, error) {
	r := &reading{file: file, observer: observer, converter: schema.NewConverter(file.Labels)}
	defer r.discard()
	err := r.read(ctx, c)
	for n := 1; err == nil && r.converter.NeedsReread(); n++ {
		if n == schema.MaxReadings {
			return files.Output{}, schema.ErrUnsettled
		}
		err = r.read(ctx, c)
	}
	if bad, ok := errors.AsType[*column.BadRow](err); ok {
		err = bad // without the advice to use --max-bad-rows
	}
	if err := c.admit(r, err); err != nil {
		return files.Output{}, err
	}
	size, err := r.output.put(ctx, to, key)
	for i := 0; i < len(r.notes) && err == nil; i++ {
		observer.Note(r.notes[i])
	}
	return files.Output{Hash: r.hash, Size: size, Rows: r.rows}, err
}

func (r *reading) read(ctx context.Context, c *converter) error {
	r.discard()
	reader, err := format.Open(ctx, format.File{Store: r.file.Source, Object: r.file.Object, Options: r.file.Format, Moved: r.progress.Reading(r.observer)})
	if err != nil {
		return err
	}
	defer reader.Close()
	against, writing := c.view()
	r.converter.Start(against, c.rules)
	if r.rows = 0; writing {
		if r.output, err = newOutput(against); err != nil {
			return err
		}
	}
	origin := origin{file: []byte(ledger.Escape(r.file.ID())), loadedAt: time.Now().UnixMicro()}
	for {
		batch, err := reader.Next()
		if eof.Reached(err) {
			r.hash, r.notes = reader.Hash(), reader.Notes()
			return r.converter.End()
		}
		if err == nil {
			err = r.add(batch, against, origin)
		}
		if err != nil {
			return err
		}
	}
}

// add converts a batch, and writes it for as long as the file fits the schema.
func (r *reading) add(batch *column.Batch, against schema.Schema, origin origin) error {
	defer batch.Release()
	r.rows += int64(batch.Rows())
	rows, err := r.converter.Convert(batch)
	defer rows.Release()
	if err != nil || r.output == nil || batch.Rows() == 0 {
		return err
	}
	positions, fits := r.converter.Positions(against)
	if !fits {
		r.discard()
		return nil
	}
	vectors := make([]*column.Vector, len(against.Columns))
	for i, v := range rows.Vectors {
		vectors[positions[i]] = v
	}
	return r.output.write(rows.Len, vectors, origin)
}

func (r *reading) discard() {
	if r.output != nil {
		r.output.discard()
		r.output = nil
	}
}
