package format

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func records(path string) Options { return Options{Contents: Contents{Records: path}} }

func TestRecords(t *testing.T) {
	const two, rows = `[{"id":1},{"id":2}]`, "id integer\n1\n2"
	check(t, "a.json", []example{
		{name: "the only member", body: `{"Records":` + two + `}`, want: rows},
		{name: "indented", body: "\ufeff{\r\n  \"a.b\" : [\r\n {\"id\": 1} ,\r\n {\"id\": 2}\r\n ]\r\n}\r\n", want: rows},
		{name: "no records", body: `{"Records":[ ]}`, want: ""},
		{name: "brackets in text", body: `{"r":[{"s":"]}\"\\"}]}`, want: "s text\n]}\"\\"},
		{name: "kept whole", body: `{"Records":` + two + `}`, opts: records("."), want: "Records json\n" + two},
		{name: "not the only member", body: `{"r":` + two + `,"n":2}`, want: "r json|n integer\n" + two + "|2"},
		{name: "not objects", body: `{"r":[{},1]}`, want: "r json\n[{},1]"},
		{name: "several such documents", body: `{"r":[]}{"r":[{"id":1}]}` + "\n" + `{"r":[{"id":2}]}` + "\n", want: rows},
		{name: "lines of such documents", file: "a.jsonl", body: `{"r":` + two + "}\n" + `{"r":[]}`, want: "r json\n" + two + "\n[]"},
		{name: "only the first is such", body: `{"r":[]}` + "\n" + `{"r":[],"n":1}`, want: "r json|n integer\n[]|∅\n[]|1"},
		{name: "another kind far down", body: strings.Repeat(`{"r":[{"id":1}]}`+"\n", sampleRows) + `{"r":[],"n":1}`, fails: "--records ."},
		{name: "an empty one far down", body: strings.Repeat(`{"r":[{"id":1}]}`+"\n", sampleRows) + `{}`, fails: "--records ."},
		{name: "one such line", file: "a.jsonl.gz", body: gzipOf(`{"r":` + two + `}`), want: "r json\n" + two},
		{name: "a path", body: `{"n":-1.5,"x":{"items":[1,{"a":[]}]},"data":{"s":"\"","items":` + two + `,"z":null}}`, opts: records("data.items"), want: rows},
		{name: "a name with a dot", body: `{"a":1,"a.b":` + two + `}`, opts: records("a.b"), fails: "no array"},
		{name: "only a name with a dot", body: `{"a.b":` + two + `}`, opts: records("a.b"), want: rows},
		{name: "several documents", body: `{"r":[{"id":1}]}{"r":null}` + "\n" + `[{"r":[{"id":2}]}]`, opts: records("r"), want: rows},
		{name: "through arrays", body: `{"pages":[{"r":[{"id":1}]},{"r":[{"id":2}]}]}`, opts: records("pages.r"), want: rows},
		{name: "any name", file: "export", body: `{"r":` + two + `}`, opts: records("r"), want: rows},

		{name: "no such path", body: `{"records":` + two + `}`, opts: records("Records"), fails: `no "Records", but it has ["records"]`},
		{name: "one document lacks it", body: `{"r":` + two + "}\n{}", opts: records("r"), fails: `line 2: the JSON has no "r"`},
		{name: "not an array", body: `{"r":{"id":1}}`, opts: records("r"), fails: "no array"},
		{name: "an error in its place", body: `{"data":null}`, opts: records("data.items"), fails: "no array"},
		{name: "cut short", body: `{"r":` + two, fails: "cut short"},
		{name: "cut after the rows", body: `{"r":` + two + `,"n":1`, opts: records("r"), fails: "cut short"},
		{name: "a fault beside the rows", body: "{\"r\":[],\n\"x\":\n[1 2]}", opts: records("r"), fails: "line 3"},
		{name: "another format", opts: Options{Format: "csv", Contents: Contents{Records: "r"}}, fails: "is for JSON"},
	})
}

func TestRecordsAndTheTablesColumns(t *testing.T) {
	for _, e := range []struct{ body, columns, want, note string }{
		{`{"r":[{"id":1}]}`, "", "id=1 ", "--records ."},
		{`{"r":[{"id":1}]}`, "id", "id=1 ", "--records ."},
		{`{"r":[{"id":1}]}`, "r id", `r=[{"id":1}] `, "--records r"},
		{`{"r":[{"id":1}]}{"r":[]}`, "r", `r=[{"id":1}] r=[] `, "--records r"},
		{`{"r":[]}`, "r", `r=[] `, "--records r"},
		{`{"r":[{"id":1,"r":2}]}`, "r id", "id=1 r=2 ", "--records ."},
		{`{"r":[{"id":1,"r":2}]}`, "r", `r=[{"id":1,"r":2}] `, "--records r"},
		{`{"n":1,"r":[{"id":1}]}`, "", `n=1 r=[{"id":1}] `, "--records r"},
		{`{"Records":[{"eventID":"a","eventTime":"b"}]}`, "", "eventID=a eventTime=b ", "--format cloudtrail"},
	} {
		f := stow(t, "a.json", e.body)
		f.HasColumn = func(name string) bool { return slices.Contains(strings.Fields(e.columns), name) }
		if got, notes, err := rowsOf(t, f); got != e.want || !strings.Contains(notes, e.note) {
			t.Errorf("%s into (%s): got %q, %s and %v", e.body, e.columns, got, notes, err)
		}
	}
}

func TestRecordsStreamAtAnySize(t *testing.T) {
	row := `{"s":"` + strings.Repeat("x", 4000) + `"}`
	const count = maxRecord/4000 + 100
	array := "[" + strings.Repeat(row+",", count-1) + row + "]"
	for _, e := range []struct{ body, path, fails string }{
		{body: `{"r":` + array + `}`},
		{body: `{"x":` + array + `,"r":` + array + `}`, path: "r"},
		{body: `{"r":` + array + `,"n":1}`, fails: "--records r"},
		{body: `{"r":` + array + `}{"r":[]}`},
		{body: `{"r":` + array + `}{"s":[]}`, fails: "--records r"},
		{body: `{"n":[1],"meta":{},"data":{"items":` + array + `}}`, fails: "--records data.items"},
	} {
		opts := records(e.path)
		r, _ := NewReader(strings.NewReader(e.body), "a.json", &opts)
		rows := 0
		b, err := r.Next()
		for ; err == nil; b, err = r.Next() {
			rows += b.Rows()
			b.Release()
		}
		if r.Close(); e.fails == "" && (rows != count || err.Error() != "EOF") || !strings.Contains(err.Error(), e.fails) {
			t.Errorf("%.30s: got %d rows and %v", e.body, rows, err)
		}
	}
}

// The walk is cut at each window's end, wherever in a document that falls.
func TestRecordsAgreeWithEncodingJSON(t *testing.T) {
	values := []string{`null`, `true`, `-12345.5e-3`, `"é\"]}"`, `[]`, `{"items": [1, {"items": [{}]}]}`}
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 2))
		var body strings.Builder
		want := 0
		for body.Len() < 3*window {
			var items []map[string]int
			for range random.IntN(4) {
				items, want = append(items, map[string]int{"id": want}), want+1
			}
			beside := func() json.RawMessage { return json.RawMessage(values[random.IntN(len(values))]) }
			text, _ := json.MarshalIndent(map[string]any{"a": beside(), "data": map[string]any{"b": beside(), "items": items}, "z": beside()}, "", " "[:seed%2])
			body.Write(text)
		}
		opts := records("data.items")
		batches, _, err := readAll("a.json", []byte(body.String()), &opts)
		got := cells(batches)
		for i, row := range got {
			if row[0] != fmt.Sprint(i) {
				t.Fatalf("seed %d: row %d is %v", seed, i, row)
			}
		}
		if err != nil || len(got) != want {
			t.Fatalf("seed %d: got %d of %d rows and %v", seed, len(got), want, err)
		}
	}
}

func TestCloudTrail(t *testing.T) {
	opts := Options{Format: "cloudtrail"}
	got, err := table("a.json.gz", []byte(gzipOf(`{"Records":[{"eventVersion":"1.08","eventTime":"2026-03-01T10:00:00Z","apiVersion":"2012-08-10",`+
		`"readOnly":true,"responseElements":null,"new":1}]}`+"\n"+`{"Records":[{"readOnly":"false","requestParameters":{"a":1}}]}`)), &opts)
	for _, want := range []string{"eventVersion text|userIdentity json|eventTime timestamptz", "apiVersion text", "readOnly boolean", "errorCode text", "new integer\n1.08|∅|2026-03-01 10:00:00+00:00|", `{"a":1}`, "|false|"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in %s (%v)", want, got, err)
		}
	}
	check(t, "a.json", []example{{name: "a digest", opts: opts, body: `{"logFiles":[]}`, fails: "not a CloudTrail log"}})
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte(`{"r":[{"a":"]"},{}]}`))
	f.Add([]byte(`{"x":[1,{"y":null}],"r":[{"a":1}],"z":"\n"} [{"r":null}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		neverPanics(t, "a.json", body, nil)
		opts := records("r")
		neverPanics(t, "a.json", body, &opts)
		var document map[string]json.RawMessage
		var want []map[string]json.RawMessage
		batches, _, err := readAll("a.json", body, &opts)
		if err != nil || json.Unmarshal(body, &document) != nil || strings.Count(string(body), `"r"`) != 1 || strings.Contains(string(body), `\u`) {
			return
		}
		got := 0
		for _, b := range batches {
			got += b.Rows() + len(b.Bad)
		}
		err = json.Unmarshal(document["r"], &want)
		if want = slices.DeleteFunc(want, func(row map[string]json.RawMessage) bool { return len(row) == 0 }); err != nil || got != len(want) {
			t.Fatalf("got %d rows, want %d (%v)", got, len(want), err)
		}
	})
}
