package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/parquetfile"
)

// boundLength is the most characters in a bound, as in other writers.
const boundLength = 16

// Describe returns a manifest's record of a closed file.
func Describe(w *parquetfile.Writer, layout Layout, location string, partition map[int]any) (iceberg.DataFile, error) {
	footer, err := w.Footer()
	if err != nil {
		return nil, err
	}
	return describe(footer, w.Size(), layout, location, partition)
}

func describe(footer *metadata.FileMetaData, size int64, layout Layout, location string, partition map[int]any) (iceberg.DataFile, error) {
	var rows int64
	var offsets []int64
	for group := range footer.NumRowGroups() {
		first, _ := statisticsOf(footer, group, 0)
		start := first.DataPageOffset()
		if first.HasDictionaryPage() {
			start = first.DictionaryPageOffset()
		}
		rows, offsets = rows+footer.RowGroup(group).NumRows(), append(offsets, start)
	}
	sizes, values, nulls := map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for i, f := range layout.Columns {
		m := measure(footer, i, f.Type)
		if sizes[f.ID], values[f.ID] = m.size, rows; m.hasNulls {
			nulls[f.ID] = m.nulls
		}
		if !m.hasBounds {
			continue
		}
		if (f.Type.Kind == column.Text || f.Type.Kind == column.Binary) && !f.WholeBounds {
			m.least, m.greatest = shorten(m.least, m.greatest, f.Type.Kind)
		}
		if lower[f.ID] = m.least; m.greatest != nil {
			upper[f.ID] = m.greatest
		}
	}
	b, err := iceberg.NewDataFileBuilder(layout.Spec, iceberg.EntryContentData, location, iceberg.ParquetFile, partition, nil, nil, rows, size)
	if err != nil {
		return nil, err
	}
	return b.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper).SplitOffsets(offsets).Build(), nil
}

// statisticsOf returns nil statistics if the file has none that can be trusted.
func statisticsOf(footer *metadata.FileMetaData, group, index int) (*metadata.ColumnChunkMetaData, metadata.TypedStatistics) {
	chunk, err := footer.RowGroup(group).ColumnChunk(index) // it fails only for an encrypted column
	if err != nil {
		return nil, nil
	}
	stats, _ := chunk.Statistics()
	return chunk, stats
}

// A measurement sums up one column of a file.
type measurement struct {
	size, nulls         int64
	least, greatest     []byte
	hasNulls, hasBounds bool
}

func measure(footer *metadata.FileMetaData, index int, t column.Type) measurement {
	m, complete := measurement{hasNulls: true}, true
	for group := range footer.NumRowGroups() {
		chunk, stats := statisticsOf(footer, group, index)
		if m.size += chunk.TotalCompressedSize(); stats == nil || !stats.HasNullCount() {
			m.hasNulls, complete = false, false
			continue
		}
		// A bound that was too long to store reads as empty, which is true enough of the lower one.
		if m.nulls += stats.NullCount(); !stats.HasMinMax() || len(stats.EncodeMax()) == 0 {
			complete = complete && stats.NullCount() == chunk.NumValues()
			continue
		}
		least, greatest := boundOf(stats, stats.EncodeMin(), t), boundOf(stats, stats.EncodeMax(), t)
		if !m.hasBounds || compareBounds(least, m.least, t) < 0 {
			m.least = least
		}
		if !m.hasBounds || compareBounds(greatest, m.greatest, t) > 0 {
			m.greatest = greatest
		}
		m.hasBounds = true
	}
	m.hasBounds = m.hasBounds && complete
	return m
}

// boundOf turns Parquet's spelling of a value into Iceberg's, which differs only
// for decimals: they are big-endian, in the fewest bytes.
func boundOf(stats metadata.TypedStatistics, value []byte, t column.Type) []byte {
	if value = append([]byte{}, value...); t.Kind != column.Decimal {
		return value
	}
	if _, bigEndian := stats.(*metadata.FixedLenByteArrayStatistics); !bigEndian {
		slices.Reverse(value)
	}
	for len(value) > 1 && int8(value[0]) == int8(value[1])>>7 {
		value = value[1:]
	}
	return value
}

func compareBounds(a, b []byte, t column.Type) int {
	le := binary.LittleEndian
	switch {
	case t.Kind == column.Text || t.Kind == column.Binary || t.Kind == column.Boolean:
		return bytes.Compare(a, b)
	case t.Kind == column.Decimal:
		x, y := decimalOf(a), decimalOf(b)
		return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
	case t.Kind == column.Float && len(a) == 4:
		return cmp.Compare(math.Float32frombits(le.Uint32(a)), math.Float32frombits(le.Uint32(b)))
	case t.Kind == column.Float:
		return cmp.Compare(math.Float64frombits(le.Uint64(a)), math.Float64frombits(le.Uint64(b)))
	case len(a) == 4:
		return cmp.Compare(int32(le.Uint32(a)), int32(le.Uint32(b)))
	}
	return cmp.Compare(int64(le.Uint64(a)), int64(le.Uint64(b)))
}

// shorten returns bounds of at most boundLength. The upper one is nil if none is that short.
func shorten(least, greatest []byte, kind column.Kind) (lower, upper []byte) {
	lower, upper = prefix(least, kind), prefix(greatest, kind)
	if len(upper) == len(greatest) {
		return lower, upper
	}
	for len(upper) > 0 {
		last, size := rune(upper[len(upper)-1]), 1
		if kind == column.Text {
			last, size = utf8.DecodeLastRune(upper)
		}
		switch upper = slices.Clip(upper[:len(upper)-size]); {
		case kind == column.Text && utf8.ValidRune(last+1) && last != utf8.RuneError:
			return lower, utf8.AppendRune(upper, last+1)
		case kind == column.Binary && last < math.MaxUint8:
			return lower, append(upper, byte(last+1))
		}
	}
	return lower, nil
}

func prefix(value []byte, kind column.Kind) []byte {
	end := 0
	for count := 0; count < boundLength && end < len(value); count++ {
		size := 1
		if kind == column.Text {
			_, size = utf8.DecodeRune(value[end:])
		}
		end += size
	}
	return value[:end]
}
