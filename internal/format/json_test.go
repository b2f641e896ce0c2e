package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

func TestJSON(t *testing.T) {
	const both = "n decimal(18,1)|tags json\n1.0|[\"a\",{\"b c\":1.10}]\n2.5|∅"
	check(t, "a.json", []example{
		{name: "lines", file: "a.NDJSON", body: "{\"n\":1,\"tags\":[\"a\",{\"b c\":1.10}]}\r\n\n{\"tags\":null,\"N\":2.5}", want: both},
		{name: "array", body: "\xef\xbb\xbf[\n {\n  \"n\": 1,\n  \"tags\": [ \"a\", {\"b c\": 1.10} ]\n },\n {\"n\": 2.5}\n]\n", want: both},
		{name: "empty array", body: "[]", want: ""},
		{name: "drift", body: strings.Repeat(`{"n":1}`+"\n", 30000) + `{"n":2,"tag":"x"}`, want: "n integer|tag text\n" + strings.Repeat("1|∅\n", 30000) + "2|x"},
		{name: "strings stay text, except dates", body: `{"zip":"12345","ok":"true","at":"2026-01-01T05:30:00+05:30","e":""}`,
			want: "zip text|ok text|at timestamptz|e unknown\n12345|true|2026-01-01 00:00:00+00:00|∅"},
		{name: "numbers are exact", body: `{"a":9007199254740993,"b":0.1,"c":12345678901234567890123,"d":1e3,"e":1e300}`,
			want: "a integer|b decimal(18,1)|c decimal(38,0)|d integer|e float\n9007199254740993|0.1|12345678901234567890123|1000|1e+300"},
		{name: "numbers ignore the mark", body: `{"a":1.234}`, opts: Options{DecimalMark: "comma"}, want: "a decimal(18,3)\n1.234"},
		{name: "NaN", body: `{"a":NaN,"b":-Infinity}{"a":1.5}`, opts: Options{Null: []string{"NaN"}}, want: "a decimal(18,1)|b text\n∅|-Infinity\n1.5|∅"},
		{name: "escapes", body: `{"\u00e9":"\ud83d\ude00\n\"\/"}`, want: "é text\n😀\n\"/"},
		{name: "mixed values", body: `{"a":1}{"a":"x"}{"a":[1]}`, want: "a text\n1\nx\n[1]"},
		{name: "names alike", body: `{"a":1,"A":2}{"A":3}`, want: "a integer|A_2 integer\n1|2\n∅|3"},

		{name: "name repeated", body: `{"a":1,"a":2}`, fails: "two values"},
		{name: "bad line", body: "{\"a\":1}\n{\"a\":}\n", fails: "line 2: the JSON has '}'"},
		{name: "bad element", body: "[\n{\"a\":1},\n{\n\"a\":01}]", fails: "line 4"},
		{name: "not objects", body: "[1,2]", fails: "must be a JSON object"},
		{name: "last comma", body: `[{"a":1},]`, fails: "comma after the last"},
		{name: "cut in a record", body: "{\"a\":1}\n{\"a\":", fails: "cut short"},
		{name: "cut in an array", body: `[{"a":1}`, fails: "cut short"},
		{name: "half a character", body: `{"a":"\ud83d x"}`, fails: "half of a character"},
	})
}

func TestJSONLinesGoOnAfterABadOne(t *testing.T) {
	batches, _, err := readAll("a.jsonl", []byte("{\"a\":\n{\"a\":2}\nnoise\n{\"a\":4}\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	b := batches[0]
	if got := fmt.Sprintln(cells(batches), b.Lines, b.Bad[0].Line, b.Bad[0].Raw, b.Bad[1].Line, b.Bad[1].Raw); got != "[[2] [4]] [2 4] 1 {\"a\": 3 noise\n" {
		t.Error(got)
	}
}

// plainValue spells a member as the reader should, by way of encoding/json.
func plainValue(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw)
	return compact.String()
}

func TestJSONAgreesWithEncodingJSON(t *testing.T) {
	values := []string{`null`, `true`, `-0.5e-3`, `12`, `""`, `"plain text of some length"`, `"é\u00e9\\\"\ud83d\ude00"`, `[]`, `{"x": [1, {"y": "] }"}]}`}
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		want := make([]map[string]json.RawMessage, 15000)
		for i := range want {
			want[i] = map[string]json.RawMessage{}
			for range 1 + random.IntN(5) {
				want[i][fmt.Sprint("k", random.IntN(8))] = json.RawMessage(values[random.IntN(len(values))])
			}
		}
		body, _ := json.Marshal(want)
		if seed > 0 {
			body, _ = json.MarshalIndent(want, "", " ")
		}
		batches, _, err := readAll("a.json", body, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range batches {
			for row := range b.Rows() {
				for i := range b.Columns {
					if got, _ := b.Columns[i].Value(row); got != plainValue(want[0][b.Columns[i].Name]) {
						t.Fatalf("seed %d: got %q for %s in %s", seed, got, b.Columns[i].Name, b.Raw(row))
					}
				}
				want = want[1:]
			}
		}
		if len(want) > 0 {
			t.Fatalf("seed %d: %d rows are missing", seed, len(want))
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1, {"b":null}],"c":"\u00e9\n","d":-1.5e3,"e":"2026-01-01"}`))
	f.Add([]byte("[{\"a\":true},\n{\"a\":\"\\ud83d\\ude00\"}]"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := table("a.json", body, nil); err != nil {
			if bad, ok := err.(*column.BadRow); ok && bad.Column != "" { //nolint:errorlint // table does not wrap
				t.Fatal(err)
			}
		}
		if len(body) == 0 || body[0] != '{' || !utf8.Valid(body) || bytes.Contains(body, []byte("NaN")) || bytes.Contains(body, []byte("Infinity")) {
			return
		}
		b := &column.Batch{Data: bytes.Clone(body)}
		p := jsonParser{batch: b, data: b.Data}
		end, err := p.record(0)
		var want map[string]json.RawMessage
		plain := json.NewDecoder(bytes.NewReader(body))
		if plainErr := plain.Decode(&want); (err == nil) != (plainErr == nil) && err != errHalfCharacter && err != errTooDeep { //nolint:errorlint // not wrapped
			t.Fatalf("got %v, but encoding/json says %v", err, plainErr)
		}
		if err != nil {
			return
		}
		got := map[string]string{}
		for _, m := range p.members {
			got[string(b.Bytes(m.name))] = string(b.Bytes(m.value))
		}
		for name, raw := range want {
			if got[name] != plainValue(raw) || len(got) != len(want) || int64(end) != plain.InputOffset() {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
