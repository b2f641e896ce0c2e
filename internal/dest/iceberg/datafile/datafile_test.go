package datafile

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
)

// memory is a [Target].
type memory struct{ sync.Map }

func (m *memory) Put(_ context.Context, location string, content *io.SectionReader) error {
	data, err := io.ReadAll(content)
	m.Store(location, stored(data))
	return err
}

type stored []byte

func (s stored) Size() int64 { return int64(len(s)) }
func (s stored) ReadAt(_ context.Context, p []byte, offset int64) error {
	copy(p, s[offset:])
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// read returns each row's values as text.
func (m *memory) read(t *testing.T, f File, columns []Column) (all [][]string) {
	data, _ := m.Load(f.FilePath())
	r := must(Open(t.Context(), data.(stored)))
	for group := range r.Groups() {
		if err := r.Scan(t.Context(), group, columns, 100, func(rows Rows) error { all = append(all, spell(rows, nil)...); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

const null = "<null>"

func spell(rows Rows, only []int) (all [][]string) {
	for _, row := range orAll(only, rows.Len) {
		values := make([]string, len(rows.Vectors))
		for index := range values {
			values[index] = null
			if v, i := At(rows, index, row); v != nil {
				values[index] = string(v.AppendText(nil, i))
			}
		}
		all = append(all, values)
	}
	return all
}

func columnsOf(types ...string) (columns []Column) {
	for i, name := range types {
		columns = append(columns, Column{Field: Field{ID: i + 1, Name: fmt.Sprint("c", i), Type: must(column.ParseType(name))}})
	}
	return columns
}

var everyType = []string{"boolean", "int32", "integer", "decimal(7,2)", "decimal(18,3)", "decimal(20,0)", "decimal(38,9)", "real", "float", "date", "timestamp", "timestamptz", "text", "binary"}

func randomVector(r *rand.Rand, t column.Type, n int) *column.Vector {
	switch r.IntN(8) {
	case 0:
		return nil
	case 1:
		n = 1
	}
	v := new(column.Vector)
	v.Reset(t, n)
	texts := []string{"", "a", "zebra", strings.Repeat("é", 20), strings.Repeat("\U0010FFFF", 20), strings.Repeat("m", 5000)}[:1+r.IntN(6)]
	for i := range n {
		number := r.Int64N(2_000_000) - 1_000_000
		switch {
		case r.IntN(5) == 0:
			v.SetNull(i)
		case t.Kind == column.Boolean:
			v.Ints[i] = number & 1
		case t.Kind == column.Date:
			v.Ints[i] = number / 100
		case len(v.Ints) > 0:
			v.Ints[i] = number
		case t.Precision > 18 && number%2 == 0:
			v.Decimals[i] = column.Int128{Lo: r.Uint64(), Hi: number % 4}
		case t.Kind == column.Decimal:
			v.Decimals[i] = column.Int128{Lo: uint64(number), Hi: number >> 63}
		case t.Kind == column.Float:
			v.Floats[i] = float64(number) / 4
		default:
			v.Bytes = append(v.Bytes, texts[r.IntN(len(texts))]...)
		}
		if len(v.Offsets) > 0 {
			v.Offsets[i+1] = uint32(len(v.Bytes))
		}
	}
	return v
}

func TestRowsComeBackWithinTheirBounds(t *testing.T) {
	layout := Layout{Columns: columnsOf(everyType...)}
	for seed := range uint64(40) {
		r, target := rand.New(rand.NewPCG(seed, 0)), new(memory)
		w := NewWriter(t.Context(), target, "data", 1<<(12+seed%14))
		var want [][]string
		for range 1 + r.IntN(6) {
			rows := Rows{Len: 1 + r.IntN(1<<r.IntN(11))}
			for _, c := range layout.Columns {
				rows.Vectors = append(rows.Vectors, randomVector(r, c.Type, rows.Len))
			}
			var only []int
			if r.IntN(2) == 0 {
				only = slices.DeleteFunc(orAll(nil, rows.Len), func(int) bool { return r.IntN(3) == 0 })
			}
			if err := w.Add(layout, rows, only); err != nil {
				t.Fatal(err)
			}
			if r.IntN(4) == 0 {
				w.Undo()
			} else {
				w.Keep(t.Context(), layout)
				want = append(want, spell(rows, only)...)
			}
		}
		var got [][]string
		for _, f := range must(w.Flush(t.Context())) {
			got = append(got, target.read(t, f, layout.Columns)...)
			checkMetrics(t, target, f, layout.Columns)
		}
		w.Discard()
		slices.SortFunc(got, slices.Compare)
		if slices.SortFunc(want, slices.Compare); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d: %d rows came back for %d, or other ones", seed, len(got), len(want))
		}
	}
}

// checkMetrics compares a file's bounds and counts with its values, as iceberg-go understands both.
func checkMetrics(t *testing.T, target *memory, f File, columns []Column) {
	t.Helper()
	data, _ := target.Load(f.FilePath())
	r := must(Open(t.Context(), data.(stored)))
	for _, c := range columns {
		as := partitionField{PartitionField: iceberg.PartitionField{Transform: iceberg.IdentityTransform{}}, t: c.Type, step: 1}
		var nulls int64
		lower, hasLower := f.LowerBoundValues()[c.ID]
		upper, hasUpper := f.UpperBoundValues()[c.ID]
		for group := range r.Groups() {
			least, greatest, known := r.Bounds(group, c)
			_ = r.Scan(t.Context(), group, []Column{c}, 500, func(rows Rows) error {
				for row := range rows.Len {
					value := as.value(rows, row)
					if value == nil {
						nulls++
						continue
					}
					if hasLower && compareTo(value, c.Type, lower) < 0 || hasUpper && compareTo(value, c.Type, upper) > 0 {
						t.Fatalf("%s: %.40v is outside the manifest's %.40q to %.40q", c.Type, value, lower, upper)
					}
					if isText := c.Type.Kind == column.Text; isText && known && (value.(string) < string(least) || value.(string) > string(greatest)) {
						t.Fatalf("%.40q is outside the footer's %.40q to %.40q", value, least, greatest)
					} else if !hasLower && !isText && c.Type.Kind != column.Binary {
						t.Fatalf("%s has no bounds", c.Type)
					}
				}
				return nil
			})
		}
		if got, known := f.NullValueCounts()[c.ID]; got != nulls || !known {
			t.Fatalf("%s: the manifest counts %d nulls (%t), and the file has %d", c.Type, got, known, nulls)
		}
	}
}

func compareTo(value any, t column.Type, bound []byte) int {
	switch b := must(iceberg.LiteralFromBytes(IcebergType(t), bound)).(type) {
	case iceberg.TypedLiteral[bool]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[int32]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[int64]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[float32]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[float64]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[iceberg.Decimal]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[iceberg.Date]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[iceberg.Timestamp]:
		return compareAs(value, b)
	case iceberg.TypedLiteral[string]:
		return compareAs(value, b)
	default:
		return compareAs(value, b.(iceberg.TypedLiteral[[]byte]))
	}
}

func compareAs[T iceberg.LiteralType](value any, bound iceberg.TypedLiteral[T]) int {
	return bound.Comparator()(value.(T), bound.Value())
}

func TestRowsGoToTheirPartitions(t *testing.T) {
	epoch := time.Unix(0, 0).UTC()
	for unit, want := range map[string]func(time.Time) any{
		"hour":  func(at time.Time) any { return int32(math.Floor(at.Sub(epoch).Hours())) },
		"day":   func(at time.Time) any { return iceberg.Date(math.Floor(at.Sub(epoch).Hours() / 24)) },
		"month": func(at time.Time) any { return int32((at.Year()-1970)*12 + int(at.Month()) - 1) },
	} {
		layout := Layout{Columns: columnsOf("timestamp"), Spec: iceberg.NewPartitionSpec(
			iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "p", Transform: must(iceberg.ParseTransform(unit))})}
		v := new(column.Vector)
		v.Reset(layout.Columns[0].Type, 200)
		partitions := map[any]bool{nil: true}
		for i := range v.Ints { // on both sides of 1970, and of each midnight
			v.Ints[i] = int64(i/4-25)*(48*time.Hour).Microseconds() + int64(i%4-2)
			partitions[want(time.UnixMicro(v.Ints[i]).UTC())] = true
		}
		v.SetNull(7)
		target := new(memory)
		w := NewWriter(t.Context(), target, "data", 1<<20)
		for range 2 {
			if err := w.Add(layout, Rows{Len: v.Len(), Vectors: []*column.Vector{v}}, nil); err != nil {
				t.Fatal(err)
			}
			w.Keep(t.Context(), layout)
		}
		files, count := must(w.Flush(t.Context())), 0
		for _, f := range files {
			for _, row := range target.read(t, f, layout.Columns) {
				var expected any
				if count++; row[0] != null {
					expected = want(must(time.Parse("2006-01-02 15:04:05.999999", row[0])))
				}
				if got := f.Partition()[1000]; got != expected {
					t.Fatalf("%s is in the %s %v, not %v", row[0], unit, got, expected)
				}
			}
		}
		if w.Discard(); len(files) != len(partitions) || count != 2*v.Len() {
			t.Errorf("%s: %d rows in %d files, for %d partitions", unit, count, len(files), len(partitions))
		}
	}
}

func TestASpoolKeepsItsMemoryBounded(t *testing.T) {
	fields, text := Fields(columnsOf("text")), new(column.Vector)
	var s Spool
	defer s.Discard()
	const count = 100
	for i := range count {
		text.Reset(fields[0].Type, 0)
		AppendText(text, fmt.Sprint(i)+strings.Repeat(" ", 1<<20))
		if err := s.Add(fmt.Sprint(i%2), fields, Rows{Len: 1, Vectors: []*column.Vector{text}}, nil); err != nil || s.memory > spoolMemory {
			t.Fatal(err, s.memory)
		}
		if i == 9 {
			s.Keep()
		}
	}
	s.Undo()
	var got []string
	err := s.Drain("1", func(_ []Field, rows Rows) error {
		got = append(got, strings.TrimSpace(string(rows.Vectors[0].Text(0))))
		return nil
	})
	if err != nil || strings.Join(got, " ") != "1 3 5 7 9" {
		t.Fatal(got, err)
	}
}
