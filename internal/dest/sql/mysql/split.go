package mysql

import (
	"fmt"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/load/schema"
)

// A part is what one LOAD DATA statement takes.
type part struct {
	columns []dialect.Column
	rows    dialect.Source
	// set is the clause that gives the other columns their values, if there are any.
	set string
}

// A splitter divides rows among statements. Small files share one. The rest of a
// large file gets its own, which states _file and _loaded_at once: to read them in
// every row takes a sixth of the server's time.
type splitter struct {
	traits  dialect.Traits
	columns []dialect.Column
	source  dialect.Source
	// stamps has the indices of those two columns, and others the rest.
	stamps, others []int

	// batch is the latest from source, and unsent says that no part has had it.
	batch  dialect.Rows
	unsent bool
	// set is the clause for its stamps, which the repeats rows before it share.
	set     string
	repeats int
}

func newSplitter(traits dialect.Traits, columns []dialect.Column, source dialect.Source) *splitter {
	s := &splitter{traits: traits, columns: columns, source: source}
	for i, c := range columns {
		isTime := c.Type.Kind == column.Timestamp || c.Type.Kind == column.TimestampTZ
		if !c.Foreign && len(columns) > 2 && (c.Name == schema.FileColumn && c.Type.Kind == column.Text || c.Name == schema.LoadedAtColumn && isTime) {
			s.stamps = append(s.stamps, i)
		} else {
			s.others = append(s.others, i)
		}
	}
	return s
}

// peek reports whether any rows are left, and leaves the next in batch.
func (s *splitter) peek() bool {
	if s.unsent || s.source == nil {
		return s.unsent
	}
	s.repeats += s.batch.Len
	if s.batch, s.unsent = s.source(); !s.unsent {
		s.source = nil
	} else if set := s.clause(); set != s.set {
		s.set, s.repeats = set, 0
	}
	return s.unsent
}

// clause returns "" unless every row of the batch has the same stamps.
func (s *splitter) clause() string {
	var assignments []string
	for _, i := range s.stamps {
		v, name := s.batch.Vectors[i], s.traits.Name(s.columns[i].Name)
		switch {
		case v == nil || v.Len() != 1 || v.Nulls[0]:
			return ""
		case v.Type.Kind == column.Text:
			assignments = append(assignments, fmt.Sprintf("%s = _utf8mb4 X'%x'", name, v.Text(0)))
		default:
			assignments = append(assignments, fmt.Sprintf("%s = TIMESTAMP '%s'", name, spell(nil, v, 0)))
		}
	}
	return strings.Join(assignments, ", ")
}

// wanted returns the clause with which the batch is best sent.
func (s *splitter) wanted() string {
	if s.set == "" || s.repeats < dialect.LargeFileRows {
		return ""
	}
	return " SET " + s.set
}

// next returns the part that begins with the batch that peek has found.
func (s *splitter) next() part {
	set, columns := s.wanted(), s.columns
	if set != "" {
		columns = pick(columns, s.others)
	}
	return part{columns: columns, set: set, rows: func() (dialect.Rows, bool) {
		if !s.peek() || s.wanted() != set {
			return dialect.Rows{}, false
		}
		rows := s.batch
		if s.unsent = false; set != "" {
			rows.Vectors = pick(rows.Vectors, s.others)
		}
		return rows, true
	}}
}

func pick[T any](all []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, at := range indices {
		picked[i] = all[at]
	}
	return picked
}
