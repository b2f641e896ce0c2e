package format

import (
	"errors"
	"strings"
	"testing"

	"example.com/sluice/internal/invalid"
)

func TestFixedWidth(t *testing.T) {
	two := []Field{{Name: "name", Start: 1, Width: 4}, {Name: "code", Start: 5, Width: 4}}
	claims := Options{Trailer: `^TRL(?P<rows>[0-9]+)`, Layout: []Field{
		{Name: "id", Width: 4, Type: "integer"}, {Width: 1, Type: "skip"},
		{Name: "amount", Width: 6, Type: "decimal", Scale: 2}, {Name: "day", Width: 8, Type: "date"},
	}}
	one := func(f Field) Options { f.Name = "a"; return Options{Layout: []Field{f}} }
	check(t, "a.txt", []example{
		{name: "bytes", body: "Öl 0042\n", opts: Options{Layout: two, LayoutUnit: "bytes"}, want: "name text|code text\nÖl|0042"},
		{name: "characters", body: "Öl  0042\r\n", opts: Options{Layout: two}, want: "name text|code text\nÖl|0042"},
		{name: "bytes of the file's encoding", body: "\x95\x5c  0042\n", opts: Options{Layout: two, LayoutUnit: "bytes", Encoding: "shift_jis"}, want: "name text|code text\n表|0042"},
		{name: "types", body: "0007x00125020260131\n\n0010x    5-        \nTRL0002   \n", opts: claims,
			want: "id integer|amount decimal(18,2)|day date\n7|12.50|2026-01-31\n10|-0.05|∅"},
		{name: "written point", body: "012.5\n", opts: one(Field{Width: 5, Scale: 2}), want: "a decimal(18,2)\n12.50"},
		{name: "decimal without a scale", body: "012.5\n", opts: one(Field{Width: 5, Type: "decimal"}), want: "a decimal(18,1)\n12.5"},
		{name: "float", body: "012.5\n", opts: one(Field{Width: 5, Type: "float"}), want: "a float\n12.5"},
		{name: "json", body: "[1]\n", opts: one(Field{Width: 3, Type: "json"}), want: "a json\n[1]"},
		{name: "zero padding", body: "0042\n0000\n", opts: one(Field{Width: 4, Pad: "0"}), want: "a integer\n42\n0"},
		{name: "star padding", body: "**ab\n****\n", opts: one(Field{Width: 4, Pad: "*"}), want: "a text\nab\n∅"},
		{name: "declared text", body: "42\n", opts: one(Field{Width: 2, Type: "text"}), want: "a text\n42"},

		{name: "short", body: "Öl 0042\n", opts: Options{Layout: two}, fails: "line 1: the line is short"},
		{name: "long", body: "Öl  0042\n", opts: Options{Layout: two, LayoutUnit: "bytes"}, fails: "the line is long"},
		{name: "split character", body: "abcÖ042\n", opts: Options{Layout: two, LayoutUnit: "bytes"}, fails: "inside a character"},
		{name: "not its type", body: "12\n1x\n", opts: one(Field{Width: 2, Type: "integer"}), fails: `line 2, column "a"`},
		{name: "trailer disagrees", body: "0007x00125020260131\nTRL2\n", opts: claims, fails: "counts 2 rows"},
	})
}

func TestLines(t *testing.T) {
	check(t, "app.log", []example{
		{name: "kept whole", body: "12\r\n\n  a,\"b \n", want: "line text\n12\n  a,\"b "},
		{name: "rotated", file: "app.LOG.1", body: "a", want: "line text\na"},
		{name: "by format", file: "a.csv", body: "a,b\n", opts: Options{Format: "lines"}, want: "line text\na,b"},
	})
}

func TestValidateNamesTheField(t *testing.T) {
	for path, opts := range map[string]Options{
		"format":          {Format: "xml"},
		"encoding":        {Encoding: "klingon"},
		"delimiter":       {Delimiter: `"`},
		"quote":           {Quote: "<>"},
		"skip":            {Skip: -1},
		"header":          {Header: true, NoHeader: true},
		"columns":         {Columns: []string{"a b", "A_B"}},
		"dateFormat":      {DateFormat: "MM/YYYY"},
		"decimalMark":     {DecimalMark: "dash"},
		"trailer":         {Trailer: "("},
		"escape":          {Escape: "caret"},
		"headerLine":      {HeaderLine: "^id", NoHeader: true},
		"headerRows":      {HeaderRows: maxHeaderRows + 1},
		"until":           {Until: "("},
		"comment":         {Comment: "#", Format: "json"},
		"fillShortRows":   {FillShortRows: true, Format: "lines"},
		"allRows":         {AllRows: true, Format: "parquet"},
		"layoutUnit":      {LayoutUnit: "words"},
		"layout":          {Format: "fixed"},
		"layout[0].width": {Layout: []Field{{Name: "a"}}},
		"layout[0].type":  {Layout: []Field{{Name: "a", Width: 1, Type: "money"}}},
		"layout[0].scale": {Layout: []Field{{Name: "a", Width: 1, Type: "text", Scale: 1}}},
		"layout[1].name":  {Layout: []Field{{Name: "a", Width: 1}, {Name: "A", Width: 1}}},
	} {
		if field, ok := errors.AsType[*invalid.Field](opts.Validate()); !ok || field.Path != path {
			t.Errorf("%s: got %v", path, opts.Validate())
		}
	}
}

func FuzzFixedWidth(f *testing.F) {
	f.Add("Öl 0042\n", 4, 4, 2, "0", true)
	f.Add("abcd-012.5\r", 1, 9, 0, "*", false)
	f.Fuzz(func(t *testing.T, body string, first, second, scale int, pad string, inBytes bool) {
		opts := Options{Layout: []Field{{Name: "a", Width: first, Type: "text"}, {Name: "b", Width: second, Scale: scale, Pad: pad}}}
		if inBytes {
			opts.LayoutUnit = "bytes"
		}
		_, _ = table("a", []byte(body), &opts)
		batches, _, _ := readAll("a", []byte(body), &opts)
		for _, b := range batches {
			for row := range b.Rows() {
				raw := b.Raw(row)
				want := raw[:first]
				if !inBytes {
					want = string([]rune(raw)[:first])
				}
				if got, _ := b.Columns[0].Value(row); got != strings.Trim(want, " ") {
					t.Fatalf("got %q from %q", got, raw)
				}
			}
		}
	})
}
