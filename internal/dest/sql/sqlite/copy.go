package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger/sqltext"
	"example.com/sluice/internal/load"
)

// valuesPerInsert spreads the cost of starting a statement over many rows.
const valuesPerInsert = 250

// Copy binds values through SQLite's own interface. By way of database/sql each
// would take several allocations, and more time than SQLite needs to store it.
func (database) Copy(ctx context.Context, conn *sql.Conn, table dialect.Name, columns []dialect.Column, rows dialect.Source) error {
	return withLibrary(conn, func(lib *library) error {
		c := &copier{lib: lib, columns: make([]boundColumn, len(columns)), inserts: map[int]statement{}}
		c.head = fmt.Sprintf("INSERT INTO %s (%s) VALUES ", traits.Table(table), traits.Names("", columns))
		for batch, ok := rows(); ok; batch, ok = rows() {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			for i, v := range batch.Vectors {
				if err := c.columns[i].set(lib, columns[i], v); err != nil {
					return err
				}
			}
			if err := c.insert(batch.Len); err != nil {
				return err
			}
		}
		return nil
	})
}

// A copier inserts one batch after another.
type copier struct {
	lib     *library
	head    string
	columns []boundColumn
	// inserts has the statements for one row and for many.
	inserts map[int]statement
}

func (c *copier) insert(rows int) error {
	many := max(valuesPerInsert/len(c.columns), 1)
	if err := c.insertRange(0, rows-rows%many, many); err != nil {
		return err
	}
	return c.insertRange(rows-rows%many, rows, 1)
}

func (c *copier) insertRange(start, end, step int) (err error) {
	insert, prepared := c.inserts[step]
	if !prepared && start < end {
		if insert, err = c.lib.prepare(c.head + sqltext.Rows(step, len(c.columns))); err != nil {
			return err
		}
		c.inserts[step] = insert
	}
	for first := start; first < end; first += step {
		for i := range c.columns {
			col := &c.columns[i]
			if col.isConstant() && first > start {
				continue // a statement keeps what was bound to it
			}
			for row := range step {
				if err := col.bind(insert, row*len(c.columns)+i+1, first+row); err != nil {
					return err
				}
			}
		}
		if err := insert.run(); err != nil {
			return err
		}
	}
	return nil
}

// A boundColumn is one vector of a batch, ready to be bound.
type boundColumn struct {
	*column.Vector
	// Values that SQLite stores as text or blobs lie in texts, between these ends.
	texts buffer
	ends  []uint32
	// spelled is for those that have to be turned into text first.
	spelled column.Vector
}

func (b *boundColumn) isConstant() bool { return b.Vector == nil || b.Len() == 1 }

func (b *boundColumn) set(lib *library, c dialect.Column, v *column.Vector) (err error) {
	if b.Vector = v; v == nil {
		return nil
	}
	texts := v
	switch v.Type.Kind {
	case column.Boolean, column.Integer:
		return nil
	case column.Float:
		return lib.fill(&b.texts, []byte(notANumber))
	case column.Decimal, column.Date, column.Timestamp, column.TimestampTZ:
		texts = &b.spelled
		texts.Reset(column.Type{Kind: column.Text}, v.Len())
		for i, null := range v.Nulls {
			if !null {
				if texts.Bytes, err = spell(texts.Bytes, c, v, i); err != nil {
					return err
				}
			}
			texts.Offsets[i+1] = uint32(len(texts.Bytes))
		}
	}
	b.ends = texts.Offsets
	return lib.fill(&b.texts, texts.Bytes)
}

// notANumber is stored as text, since SQLite would turn the float into a null.
const notANumber = "NaN"

func (b *boundColumn) bind(to statement, parameter, row int) error {
	if b.isConstant() {
		row = 0
	}
	if b.Vector == nil || b.Nulls[row] {
		return to.bindNull(parameter)
	}
	switch b.Type.Kind {
	case column.Boolean, column.Integer:
		return to.bindInt(parameter, b.Ints[row])
	case column.Float:
		if math.IsNaN(b.Floats[row]) {
			return to.bindText(parameter, b.texts, 0, uint32(len(notANumber)))
		}
		return to.bindFloat(parameter, b.Floats[row])
	case column.Binary:
		return to.bindBlob(parameter, b.texts, b.ends[row], b.ends[row+1])
	}
	return to.bindText(parameter, b.texts, b.ends[row], b.ends[row+1])
}

// An inexact number is one that a user's NUMERIC column would round.
type inexact struct{ column, value string }

func (e inexact) Error() string {
	return fmt.Sprintf("column %q would round %s to 15 digits; declare it TEXT", e.column, e.value)
}

func spell(dst []byte, c dialect.Column, v *column.Vector, i int) ([]byte, error) {
	if v.Type.Kind != column.Decimal || !c.Foreign {
		return v.AppendText(dst, i), nil
	}
	start := len(dst)
	dst = load.AppendShort(dst, v, i)
	text := string(dst[start:])
	if digits := strings.Trim(strings.Replace(text, ".", "", 1), "-0"); len(digits) > 15 {
		if _, err := strconv.ParseInt(text, 10, 64); err != nil {
			return nil, inexact{c.Name, text}
		}
	}
	return dst, nil
}
