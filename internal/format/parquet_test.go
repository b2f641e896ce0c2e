package format

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

var simpleSchema = []arrow.Field{{Name: "k", Type: arrow.PrimitiveTypes.Int64}}

// parquetOf writes rows, given as JSON, in row groups of 3,000.
func parquetOf(t testing.TB, fields []arrow.Field, rows string) string {
	t.Helper()
	schema := arrow.NewSchema(fields, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	if err := pqarrow.WriteTable(array.NewTableFromRecords(schema, []arrow.RecordBatch{record}), &out, 3000, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestParquetTypes(t *testing.T) {
	money := &arrow.Decimal128Type{Precision: 20, Scale: 2}
	jsonType, _ := extensions.NewJSONType(arrow.BinaryTypes.String)
	var examples []example
	for _, e := range []struct {
		of                 arrow.DataType
		value, named, want string
	}{
		{arrow.FixedWidthTypes.Boolean, `true`, "boolean", "true"},
		{arrow.PrimitiveTypes.Int8, `-5`, "integer", "-5"},
		{arrow.PrimitiveTypes.Uint32, `4294967295`, "integer", "4294967295"},
		{arrow.PrimitiveTypes.Int64, `9007199254740993`, "integer", "9007199254740993"},
		{arrow.PrimitiveTypes.Uint64, `18446744073709551615`, "decimal(38,0)", "18446744073709551615"},
		{arrow.PrimitiveTypes.Float32, `0.1`, "real", "0.1"},
		{arrow.PrimitiveTypes.Float64, `0.30000000000000004`, "float", "0.30000000000000004"},
		{money, `"-123456789012345678.90"`, "decimal(38,2)", "-123456789012345678.90"},
		{arrow.FixedWidthTypes.Date32, `"1969-12-31"`, "date", "1969-12-31"},
		{&arrow.TimestampType{Unit: arrow.Millisecond}, `"2026-01-02 03:04:05.678"`, "timestamp", "2026-01-02 03:04:05.678"},
		{arrow.FixedWidthTypes.Timestamp_ns, `"2026-01-02 03:04:05.000006Z"`, "timestamptz", "2026-01-02 03:04:05.000006+00:00"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `"2026-01-02 03:04:05.000000007"`, "text", "2026-01-02 03:04:05.000000007"},
		{arrow.FixedWidthTypes.Time32ms, `"03:04:05.678"`, "text", "03:04:05.678"},
		{arrow.BinaryTypes.String, `"42"`, "text", "42"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, `"x"`, "text", "x"},
		{arrow.BinaryTypes.Binary, `"AP8="`, "binary", `\x00ff`},
		{jsonType, `"[1]"`, "json", `[1]`},
		{extensions.NewUUIDType(), `"00000000-0000-4000-8000-000000000001"`, "text", "00000000-0000-4000-8000-000000000001"},
		{arrow.ListOf(arrow.BinaryTypes.String), `["a",null]`, "json", `["a",null]`},
		{arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32), `[{"key":"a","value":1}]`, "json", `{"a":1}`},
		{arrow.StructOf(arrow.Field{Name: "z", Type: money}, arrow.Field{Name: "a", Type: arrow.FixedWidthTypes.Date32}), `{"z":"1.10","a":"2026-01-02"}`, "json", `{"z":1.10,"a":"2026-01-02"}`},
	} {
		body := parquetOf(t, []arrow.Field{{Name: "v", Type: e.of, Nullable: true}}, `[{"v":`+e.value+`},{"v":null}]`)
		examples = append(examples, example{name: e.of.Name(), body: body, want: "v " + e.named + "\n" + e.want + "\n∅"})
	}
	check(t, "a.parquet", append(examples,
		example{name: "no rows", body: parquetOf(t, simpleSchema, `[]`), want: "k integer"},
		example{name: "no extension", file: "part-0000", body: parquetOf(t, simpleSchema, `[{"k":7}]`), want: "k integer\n7"},
		example{name: "row groups", body: parquetOf(t, simpleSchema, `[`+strings.Repeat(`{"k":7},`, 7000)+`{"k":8}]`), want: "k integer\n" + strings.Repeat("7\n", 7000) + "8"},
	))
}

func TestParquetTextsKeepTheirPlaces(t *testing.T) {
	text := arrow.BinaryTypes.String
	fields := []arrow.Field{{Name: "a", Type: text, Nullable: true}, {Name: "b", Type: text, Nullable: true}}
	rows := strings.Repeat(`{"a":"Zoë","b":null},{"a":"","b":"x"},{"a":null,"b":"yz"},`, 1500) + `{"a":"p","b":"q"}`
	check(t, "a.parquet", []example{{
		name: "several batches", body: parquetOf(t, fields, "["+rows+"]"),
		want: "a text|b text\n" + strings.Repeat("Zoë|∅\n|x\n∅|yz\n", 1500) + "p|q",
	}})
}

func TestDamagedParquetNeverPanics(t *testing.T) {
	fields := append([]arrow.Field{{Name: "s", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true}}, simpleSchema...)
	body, failures := parquetOf(t, fields, `[{"k":7,"s":["a","b"]},{"k":8,"s":null}]`), 0
	for i := range body {
		for _, bits := range []byte{0x01, 0x7f} {
			damaged := []byte(body)
			damaged[i] ^= bits
			if _, err := table("a.parquet", damaged, nil); err != nil {
				failures++
			}
		}
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}
