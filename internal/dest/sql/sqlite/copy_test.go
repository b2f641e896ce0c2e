package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomVector(random *rand.Rand, t column.Type, rows int) *column.Vector {
	switch random.IntN(8) {
	case 0:
		return nil
	case 1:
		rows = 1
	}
	v := new(column.Vector)
	v.Reset(t, rows)
	for i := range rows {
		switch n := random.Int64N(4e6) - 2e6; {
		case len(v.Ints) > 0:
			v.Ints[i] = n
		case len(v.Floats) > 0:
			v.Floats[i] = []float64{float64(n) / 7, math.NaN(), math.Inf(-1)}[random.IntN(3)]
		case len(v.Decimals) > 0:
			v.Decimals[i] = column.Int128{Lo: uint64(n), Hi: n >> 63}
		default:
			v.Bytes = append(v.Bytes, strings.Repeat("é\x00'", random.IntN(3)*random.IntN(rows))...)
			v.Offsets[i+1] = uint32(len(v.Bytes))
		}
		if random.IntN(5) == 0 {
			v.SetNull(i)
		}
	}
	return v
}

func plainValue(_ dialect.Column, v *column.Vector, i int) (any, error) {
	switch kind := v.Type.Kind; {
	case kind == column.Boolean || kind == column.Integer:
		return v.Ints[i], nil
	case kind == column.Float && !math.IsNaN(v.Floats[i]):
		return v.Floats[i], nil
	case kind == column.Binary:
		return append([]byte{}, v.Text(i)...), nil
	}
	return string(v.AppendText(nil, i)), nil
}

func TestCopyStoresWhatTheDriverWould(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "a.sqlite"), false)
	must(t, err)
	defer db.Close()
	conn, err := db.Pool().Conn(t.Context())
	must(t, err)
	defer conn.Close()

	var columns []dialect.Column
	var declared, shown []string
	for i, name := range []string{"boolean", "integer", "float", "decimal(18,2)", "date", "timestamp", "timestamptz", "text", "json", "binary"} {
		c := dialect.Column{Name: fmt.Sprint("c", i)}
		c.Type, err = column.ParseType(name)
		must(t, err)
		columns, declared = append(columns, c), append(declared, c.Name+" "+db.TypeName(c.Type))
		shown = append(shown, fmt.Sprintf("typeof(%s) || hex(%[1]s)", c.Name))
	}
	stored := func(table string, write func(context.Context, *sql.Conn, dialect.Name, []dialect.Column, dialect.Source) error) (rows []string) {
		_, err := conn.ExecContext(t.Context(), fmt.Sprintf("BEGIN; CREATE TABLE %s (%s)", table, strings.Join(declared, ", ")))
		must(t, err)
		random, batches := rand.New(rand.NewPCG(1, 2)), 0
		must(t, write(t.Context(), conn, dialect.Name{Table: table}, columns, func() (dialect.Rows, bool) {
			batch := dialect.Rows{Len: 1 + random.IntN(90)}
			for _, c := range columns {
				batch.Vectors = append(batch.Vectors, randomVector(random, c.Type, batch.Len))
			}
			batches++
			return batch, batches <= 100
		}))
		var row string
		must(t, dialect.Each(t.Context(), conn, "SELECT concat_ws(' ', "+strings.Join(shown, ", ")+") FROM "+table, nil, []any{&row}, func() { rows = append(rows, row) }))
		_, err = conn.ExecContext(t.Context(), "ROLLBACK")
		must(t, err)
		return rows
	}
	got, want := stored("fast", db.Copy), stored("plain", dialect.Inserter{Traits: traits, MaxValues: 100, Value: plainValue}.Copy)
	if len(want) < 1000 || !slices.Equal(got, want) {
		t.Errorf("the %d rows differ from the driver's %d", len(got), len(want))
	}
}
