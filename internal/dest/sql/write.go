package sql

import (
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// maxRejectBytes is how much of the rejects may wait for a copy to end.
const maxRejectBytes = 8 << 20

func (p *part) Write(w load.Write) error {
	if w.MayReject {
		if err := p.prepareRejects(); err != nil {
			return err
		}
	}
	spanned, err := p.checkTail(w)
	if p.bySpans = false; spanned && err == nil {
		p.bySpans, err = p.spansHold(entriesOf(w.Remove, func(r *load.Removal) bool { return r.Rows }))
	}
	if err != nil {
		return err
	}
	if err := p.prepareIndexes(w); err != nil {
		return err
	}
	if err := p.remove(w.Remove); err != nil {
		return err
	}
	if err := p.vacate(w.Vacate); err != nil {
		return err
	}
	for _, insert := range w.Insert {
		switch source := (&rowSource{files: insert.Files}); {
		case spanned:
			err = p.appendInSpans(insert)
		case w.Merge != nil && len(insert.Columns) > 0:
			err = p.merge(w.Merge, insert.Columns, source)
		default:
			err = p.copyRows(p.name, insert.Columns, source)
		}
		if err != nil {
			return err
		}
		for i := 0; i < len(insert.Files) && p.traits.IndexesAhead && w.Finder != nil; i++ {
			w.Finder.Unindexed += insert.Files[i].Count()
		}
	}
	if !spanned {
		return nil
	}
	return p.saveTail(w)
}

// copyRows drains a source into a table, and pauses to store its rejects.
func (p *part) copyRows(to dialect.Name, columns []dialect.Column, from *rowSource) error {
	for len(from.files) > 0 && len(columns) > 0 {
		if err := p.Copy(p.ctx, p.conn, to, columns, from.next); err != nil {
			return err
		}
		if err := p.writeRejects(from.rejects); err != nil {
			return err
		}
		from.rejects, from.rejectBytes = nil, 0
	}
	return nil
}

// A rowSource joins the rows of some files into one stream.
type rowSource struct {
	// files has those that are not yet drained.
	files []*load.FileRows

	rejects     []reject
	rejectBytes int
}

// next is a [dialect.Source]. It also ends, for a while, when rejects pile up.
func (s *rowSource) next() (dialect.Rows, bool) {
	for len(s.files) > 0 && s.rejectBytes < maxRejectBytes {
		file := s.files[0]
		batch, ok := file.Next()
		if !ok {
			s.files = s.files[1:]
			continue
		}
		for _, bad := range batch.Bad {
			s.rejects = append(s.rejects, reject{ledger.Escape(file.Entry.ID), file.Entry.LoadedAt, bad})
			s.rejectBytes += len(bad.Raw) + len(bad.Problem)
		}
		if batch.Len == 0 {
			continue
		}
		return batch, true
	}
	return dialect.Rows{}, false
}
