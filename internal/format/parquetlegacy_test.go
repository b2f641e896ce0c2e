package format

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// A storedColumn is a leaf's values and levels, as a page has them.
type storedColumn struct {
	int32s                   []int32
	int96s                   []parquet.Int96
	definitions, repetitions []int16
}

// rawParquet writes what Arrow's writer would not.
func rawParquet(t *testing.T, field schema.Node, codec compress.Compression, columns ...storedColumn) string {
	t.Helper()
	var out bytes.Buffer
	root := schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{field}, -1))
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(parquet.WithCompression(codec))))
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range columns {
		chunk, err := group.NextColumn()
		switch chunk := chunk.(type) {
		case *file.Int32ColumnChunkWriter:
			_, err = chunk.WriteBatch(c.int32s, c.definitions, c.repetitions)
		case *file.Int96ColumnChunkWriter:
			_, err = chunk.WriteBatch(c.int96s, c.definitions, c.repetitions)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// editFooter replaces bytes in a file's footer with as many others.
func editFooter(t *testing.T, body, from, to string) string {
	t.Helper()
	start := len(body) - 8 - int(binary.LittleEndian.Uint32([]byte(body[len(body)-8:])))
	if !strings.Contains(body[start:], from) {
		t.Fatalf("%q is not in the footer %q", from, body[start:])
	}
	return body[:start] + strings.Replace(body[start:], from, to, 1)
}

func TestParquetFromOtherWriters(t *testing.T) {
	const none = compress.Compression(0)
	required, optional, repeated := parquet.Repetitions.Required, parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	number := func(name string, r parquet.Repetition) schema.Node { return schema.NewInt32Node(name, r, -1) }
	group := func(name string, r parquet.Repetition, as schema.ConvertedType, fields ...schema.Node) schema.Node {
		return schema.MustGroup(schema.NewGroupNodeConverted(name, r, fields, as, -1))
	}
	list, plain := schema.ConvertedTypes.List, schema.ConvertedTypes.None
	int96 := func(day uint32, nanos uint64) (v parquet.Int96) {
		binary.LittleEndian.PutUint64(v[:], nanos)
		binary.LittleEndian.PutUint32(v[8:], day)
		return v
	}
	times := func(values ...parquet.Int96) string {
		return rawParquet(t, schema.NewInt96Node("v", required, -1), none, storedColumn{int96s: values})
	}
	seven := storedColumn{int32s: []int32{7}}
	flat := rawParquet(t, number("v", required), none, seven)
	pair := storedColumn{[]int32{1, 2}, nil, []int16{1, 1}, []int16{0, 1}}
	date := schema.MustPrimitive(schema.NewPrimitiveNodeLogical("v", required, schema.DateLogicalType{}, parquet.Types.Int32, -1, -1))
	check(t, "a.parquet", []example{
		{name: "INT96", body: times(int96(5373484, 86399999999000), int96(1721426, 0)), want: "v timestamptz\n9999-12-31 23:59:59.999999+00:00\n0001-01-01 00:00:00+00:00"},
		{name: "INT96 with nanoseconds", body: times(int96(2440588, 0), int96(2440588, 1)), want: "v text\n1970-01-01 00:00:00+00:00\n1970-01-01 00:00:00.000000001+00:00"},
		{name: "a list of lists in two levels", want: "v json\n[[1,2],[3,4]]", body: rawParquet(t, group("v", required, list, group("array", repeated, list, number("array", repeated))), none,
			storedColumn{[]int32{1, 2, 3, 4}, nil, []int16{2, 2, 2, 2}, []int16{0, 2, 1, 2}})},
		{name: "a list in two levels", want: "v json\n[1,2]", body: rawParquet(t, group("v", required, list, number("e", repeated)), none, pair)},
		{name: "a list of structs", want: "v json\n[{\"n\":1},{\"n\":2}]", body: rawParquet(t, group("v", required, list, group("v_tuple", repeated, plain, number("n", required))), none, pair)},
		{name: "repeated alone", want: "v json\n[1,2]", body: rawParquet(t, number("v", repeated), none, pair)},
		{name: "a map whose keys are optional", want: "v json\n{\"1\":1,\"2\":2}", body: rawParquet(t,
			group("v", required, schema.ConvertedTypes.Map, group("map", repeated, schema.ConvertedTypes.MapKeyValue, number("key", optional), number("value", required))), none,
			storedColumn{[]int32{1, 2}, nil, []int16{2, 2}, []int16{0, 1}}, pair)},
		{name: "LZ4 without frames", body: rawParquet(t, number("v", required), compress.Codecs.Lz4, seven), want: "v integer\n7"},
		{name: "no count of rows", body: editFooter(t, flat, "\x16\x02\x19\x1c", "\x16\x00\x19\x1c"), want: "v integer\n7"},
		{name: "the wrong count of rows", body: editFooter(t, flat, "\x16\x02\x19\x1c", "\x16\x04\x19\x1c"), fails: "1 of its 2 rows"},
		{name: "a logical type of the future", body: editFooter(t, rawParquet(t, date, none, seven), "\x25\x0c\x4c\x6c", "\x25\x22\x4c\x9c"), want: "v integer\n7"},
		{name: "LZO", body: editFooter(t, flat, "\x01v\x15\x00\x16", "\x01v\x15\x06\x16"), fails: "compressed with LZO"},
		{name: "an encrypted footer", body: flat[:len(flat)-1] + "E", fails: "Parquet's own encryption"},
	})
}

func TestParquetPages(t *testing.T) {
	lz4, _ := compress.GetCodec(compress.Codecs.Lz4)
	var framed []byte
	for _, part := range []string{strings.Repeat("a", 100), strings.Repeat("b", 50)} {
		block := lz4.Encode(make([]byte, lz4.CompressBound(100)), []byte(part))
		framed = append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(framed, uint32(len(part))), uint32(len(block))), block...)
	}
	if got, err := compress.Decode(lz4, make([]byte, 150), framed); string(got) != strings.Repeat("a", 100)+strings.Repeat("b", 50) {
		t.Errorf("Hadoop's LZ4: got %q and %v", got, err)
	}
	snappy, _ := compress.GetCodec(compress.Codecs.Snappy)
	if got, err := compress.Decode(snappy, []byte{}, nil); len(got) > 0 || err != nil {
		t.Errorf("an empty page: got %q and %v", got, err)
	}
}

// randomValue returns JSON of a type, in the spelling that sluice gives it.
func randomValue(random *rand.Rand, of arrow.DataType) string {
	if random.IntN(5) == 0 {
		return "null"
	}
	var parts []string
	switch of := of.(type) {
	case *arrow.ListType:
		for range random.IntN(4) {
			parts = append(parts, randomValue(random, of.Elem()))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case *arrow.StructType:
		for _, field := range of.Fields() {
			parts = append(parts, `"`+field.Name+`":`+randomValue(random, field.Type))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case *arrow.StringType:
		return fmt.Sprintf(`"é%d"`, random.IntN(1000))
	}
	return fmt.Sprint(random.IntN(1000))
}

func TestParquetRowsAreAsTheyWereWritten(t *testing.T) {
	field := func(name string, of arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: of, Nullable: true}
	}
	number, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	inner := arrow.StructOf(field("n", number), field("l", arrow.ListOf(arrow.ListOf(text))), field("s", text))
	fields := []arrow.Field{
		field("a", arrow.ListOf(inner)), field("b", arrow.StructOf(field("i", inner), field("n", number))),
		field("c", number), field("d", arrow.PrimitiveTypes.Float64), field("e", arrow.PrimitiveTypes.Uint16),
	}
	random := rand.New(rand.NewPCG(1, 3))
	var rows []map[string]json.RawMessage
	want := []string{"a json|b json|c integer|d float|e integer"}
	for range 7000 {
		row, values := map[string]json.RawMessage{}, []string{}
		for _, f := range fields {
			value := randomValue(random, f.Type)
			if row[f.Name] = json.RawMessage(value); value == "null" {
				value = "∅"
			}
			values = append(values, value)
		}
		rows, want = append(rows, row), append(want, strings.Join(values, "|"))
	}
	body, _ := json.Marshal(rows)
	check(t, "a.parquet", []example{{name: "nested", body: parquetOf(t, fields, string(body)), want: strings.Join(want, "\n")}})
}

func FuzzParquet(f *testing.F) {
	fields := []arrow.Field{{Name: "m", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.ListOf(arrow.PrimitiveTypes.Int32)), Nullable: true}}
	f.Add([]byte(parquetOf(f, fields, `[{"m":[{"key":"a","value":[1,null]}]},{"m":null}]`)))
	f.Fuzz(func(t *testing.T, body []byte) { neverPanics(t, "a.parquet", body, nil) })
}
