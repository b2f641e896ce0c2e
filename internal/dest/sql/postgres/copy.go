package postgres

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/sluice/internal/load"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

// Copy uses the binary format, which spares the server its parsing, unless a
// column has a type that only the server knows.
func (database) Copy(ctx context.Context, conn *sql.Conn, table dialect.Name, columns []dialect.Column, rows dialect.Source) error {
	statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", traits.Table(table), traits.Names("", columns))
	var head, tail []byte
	encode := dialect.TabSeparated(load.AppendShort)
	if !slices.ContainsFunc(columns, func(c dialect.Column) bool { return c.Foreign }) {
		statement += " (FORMAT binary)"
		head, tail = []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"), []byte{0xff, 0xff}
		encode = binaryEncoder(columns)
	}
	body := dialect.Stream(rows, head, tail, encode)
	defer body.Close()
	err := conn.Raw(func(driver any) error {
		_, err := driver.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, body, statement)
		return err
	})
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Detail != "" {
		return fmt.Errorf("%w: %.300s", err, failure.Detail)
	}
	return err
}

// PostgreSQL counts from the year 2000.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 60 * 60 * 1_000_000
)

var big = binary.BigEndian

func binaryEncoder(columns []dialect.Column) func([]byte, dialect.Rows) []byte {
	fields := make([]dialect.Speller, len(columns))
	for i, c := range columns {
		fields[i] = binaryField(c)
	}
	return func(dst []byte, rows dialect.Rows) []byte {
		for row := range rows.Len {
			dst = big.AppendUint16(dst, uint16(len(fields)))
			for col, field := range fields {
				dst = big.AppendUint32(dst, math.MaxUint32) // null, until a length takes its place
				if v, i := rows.At(col, row); v != nil {
					start := len(dst)
					dst = field(dst, v, i)
					big.PutUint32(dst[start-4:], uint32(len(dst)-start))
				}
			}
		}
		return dst
	}
}

func binaryField(c dialect.Column) dialect.Speller {
	switch kind := c.Type.Kind; {
	case kind == column.Boolean:
		return func(dst []byte, v *column.Vector, i int) []byte { return append(dst, byte(v.Ints[i])) }
	case c.Declared == "smallint":
		return func(dst []byte, v *column.Vector, i int) []byte { return big.AppendUint16(dst, uint16(v.Ints[i])) }
	case c.Declared == "integer":
		return func(dst []byte, v *column.Vector, i int) []byte { return big.AppendUint32(dst, uint32(v.Ints[i])) }
	case kind == column.Integer:
		return func(dst []byte, v *column.Vector, i int) []byte { return big.AppendUint64(dst, uint64(v.Ints[i])) }
	case kind == column.Decimal:
		return func(dst []byte, v *column.Vector, i int) []byte {
			return appendNumeric(dst, v.Decimals[i], v.Type.Scale)
		}
	case c.Declared == "real":
		return func(dst []byte, v *column.Vector, i int) []byte {
			return big.AppendUint32(dst, math.Float32bits(float32(v.Floats[i])))
		}
	case kind == column.Float:
		return func(dst []byte, v *column.Vector, i int) []byte {
			return big.AppendUint64(dst, math.Float64bits(v.Floats[i]))
		}
	case kind == column.Date:
		return func(dst []byte, v *column.Vector, i int) []byte {
			return big.AppendUint32(dst, uint32(v.Ints[i]-epochDays))
		}
	case kind == column.Timestamp || kind == column.TimestampTZ:
		return func(dst []byte, v *column.Vector, i int) []byte {
			return big.AppendUint64(dst, uint64(v.Ints[i]-epochMicros))
		}
	case c.Declared == "jsonb":
		const version = 1
		return func(dst []byte, v *column.Vector, i int) []byte { return append(append(dst, version), v.Text(i)...) }
	}
	return func(dst []byte, v *column.Vector, i int) []byte { return append(dst, v.Text(i)...) }
}

// appendNumeric writes n / 10^scale in base 10,000, with the point between two digits.
func appendNumeric(dst []byte, n column.Int128, scale int) []byte {
	var sign uint16
	if n.Hi < 0 {
		sign, n = 0x4000, n.Neg()
	}
	var buffer [column.MaxPrecision/4 + 2]uint16
	digits := buffer[:0] // from the least
	if places := scale % 4; places > 0 {
		divisor := [...]uint64{1, 10, 100, 1000}[places]
		var part uint64
		n, part = divide(n, divisor)
		digits = append(digits, uint16(part*(10_000/divisor)))
	}
	for n != (column.Int128{}) {
		var digit uint64
		n, digit = divide(n, 10_000)
		digits = append(digits, uint16(digit))
	}
	weight := len(digits) - (scale+3)/4 - 1
	for _, word := range [...]uint16{uint16(len(digits)), uint16(weight), sign, uint16(scale)} {
		dst = big.AppendUint16(dst, word)
	}
	for _, digit := range slices.Backward(digits) {
		dst = big.AppendUint16(dst, digit)
	}
	return dst
}

func divide(n column.Int128, d uint64) (column.Int128, uint64) {
	if n.Hi == 0 {
		return column.Int128{Lo: n.Lo / d}, n.Lo % d
	}
	return n.DivMod(d)
}
