package format

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// avroOf has another library write values, in blocks of about 1 KiB.
func avroOf(t testing.TB, schema string, codec ocf.Codec, values ...any) string {
	t.Helper()
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, avro.MustParse(schema), ocf.WithCodec(codec), ocf.WithBlockBytes(1<<10))
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		if err := w.Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// rawAvro makes a file of one block, which need not be valid.
func rawAvro(schema, codec string, rows int64, block string) string {
	sized := func(text string) string { return string(binary.AppendVarint(nil, int64(len(text)))) + text }
	const marker = "0123456789abcdef"
	return avroMagic + "\x04" + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(codec) + "\x00" + marker +
		string(binary.AppendVarint(nil, rows)) + sized(block) + marker
}

func recordOf(fieldType string) string {
	return `{"type":"record","name":"r","namespace":"n","fields":[{"name":"v","type":` + fieldType + `}]}`
}

func TestAvroTypes(t *testing.T) {
	logical := func(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }
	at := time.Date(2026, 1, 2, 3, 4, 5, 678000000, time.UTC)
	var examples []example
	for _, e := range []struct {
		of          string
		value       any
		named, want string
	}{
		{`"boolean"`, true, "boolean", "true"},
		{`"int"`, int32(-5), "integer", "-5"},
		{`"long"`, int64(9007199254740993), "integer", "9007199254740993"},
		{`"float"`, float32(0.1), "real", "0.1"},
		{`"double"`, 0.1, "float", "0.1"},
		{`"string"`, "42", "text", "42"},
		{`"bytes"`, []byte{0, 255}, "binary", `\x00ff`},
		{`{"type":"fixed","name":"f","size":2}`, []byte{0, 255}, "binary", `\x00ff`},
		{`{"type":"enum","name":"e","symbols":["A","B"]}`, "B", "text", "B"},
		{`{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`, big.NewRat(-129, 100), "decimal(18,2)", "-1.29"},
		{`{"type":"fixed","name":"d","size":20,"logicalType":"decimal","precision":30}`, big.NewRat(-7, 1), "decimal(38,0)", "-7"},
		{`{"type":"bytes","logicalType":"decimal","precision":50,"scale":1}`, big.NewRat(-5, 2), "text", "-2.5"},
		{logical("int", "date"), int32(-1), "date", "1969-12-31"},
		{logical("int", "time-millis"), int32(3_600_001), "text", "01:00:00.001"},
		{logical("long", "time-micros"), int64(1), "text", "00:00:00.000001"},
		{logical("long", "timestamp-millis"), at.UnixMilli(), "timestamptz", "2026-01-02 03:04:05.678+00:00"},
		{logical("long", "local-timestamp-micros"), at.UnixMicro(), "timestamp", "2026-01-02 03:04:05.678"},
		{logical("long", "timestamp-nanos"), at.UnixNano() + 1, "text", "2026-01-02 03:04:05.678000001+00:00"},
		{logical("long", "furlongs"), int64(3), "integer", "3"},
		{`{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}`, [16]byte{15: 1}, "text", "00000000-0000-0000-0000-000000000001"},
		{`{"type":"fixed","name":"p","size":12,"logicalType":"duration"}`, avro.Duration{Months: 1, Days: 2, Milliseconds: 3}, "text", "P1M2DT0.003S"},
		{`{"type":"array","items":["null","string"]}`, []any{"a\"", nil}, "json", `["a\"",null]`},
		{`{"type":"map","values":` + logical("int", "date") + `}`, map[string]int32{"a": 0}, "json", `{"a":"1970-01-01"}`},
		{`"r"`, map[string]any{"v": map[string]any{"v": nil}}, "json", `{"v":{"v":null}}`},
		{`"long","string"`, int64(7), "integer", "7"},
	} {
		body := avroOf(t, recordOf(`["null",`+e.of+`]`), nil, map[string]any{"v": nil}, map[string]any{"v": e.value})
		examples = append(examples, example{name: e.of, body: body, want: "v " + e.named + "\n∅\n" + e.want})
	}
	check(t, "a.avro", examples)
}

func TestAvroFiles(t *testing.T) {
	values := make([]any, 5000)
	for i := range values {
		values[i] = "seven"
	}
	var examples []example
	for _, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		examples = append(examples, example{name: codec.Name(), body: avroOf(t, `"string"`, codec, values...), want: "value text" + strings.Repeat("\nseven", 5000)})
	}
	seven := rawAvro(recordOf(`"long"`), "null", 1, "\x0e")
	check(t, "a.avro", append(examples, []example{
		{name: "bzip2", body: rawAvro(recordOf(`{"type":"fixed","name":"f","size":2}`), "bzip2", 1, bzip2Second), want: "v binary\n\\x380a"},
		{name: "no rows", body: avroOf(t, recordOf(`"long"`), nil), want: "v integer"},
		{name: "no extension", file: "part-0", body: seven, want: "v integer\n7"},
		{name: "a default that does not fit", body: rawAvro(recordOf(`["null","long"],"default":""`), "null", 1, "\x02\x0e"), want: "v integer\n7"},
		{name: "a run with its size", body: rawAvro(recordOf(`{"type":"array","items":"int"}`), "null", 1, "\x01\x02\x0e\x00"), want: "v json\n[7]"},
		{name: "xz", body: rawAvro(`"long"`, "xz", 1, ""), fails: `compressed with "xz"`},
		{name: "not a container", body: "\x0e", fails: "not an Avro container"},
		{name: "cut short", body: seven[:len(seven)-1], fails: "damaged"},
		{name: "another marker", body: seven[:len(seven)-1] + "x", fails: "damaged"},
		{name: "fewer rows than bytes", body: rawAvro(`"long"`, "null", 1, "\x0e\x0e"), fails: "damaged"},
		{name: "more rows than bytes", body: rawAvro(`"long"`, "null", 2, "\x0e"), fails: "damaged"},
		{name: "not UTF-8", body: rawAvro(`"string"`, "null", 1, "\x02\xff"), fails: "not valid UTF-8"},
		{name: "endless rows", body: rawAvro(`"null"`, "null", 1<<50, ""), fails: "expands"},
		{name: "endless nesting", body: rawAvro(recordOf(`"r"`), "null", 1, ""), fails: "levels deep"},
	}...))
}

func FuzzAvro(f *testing.F) {
	f.Add(recordOf(`["null",{"type":"map","values":"r"},{"type":"bytes","logicalType":"decimal","precision":4}]`), []byte("\x02\x02\x02a\x04\x02\xff\x00"))
	f.Add(`{"type":"array","items":{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}}`, []byte("\x020123456789abcdef\x00"))
	f.Fuzz(func(t *testing.T, schema string, block []byte) {
		neverPanics(t, "a.avro", []byte(rawAvro(schema, "null", 1, string(block))), nil)
		neverPanics(t, "a.avro", append([]byte(avroMagic), block...), nil)
	})
}
