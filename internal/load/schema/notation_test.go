package schema

import (
	"errors"
	"io"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
)

// firstValue reads a file until its types hold. It returns the first value of
// the first column, and the schema that takes the file.
func firstValue(s Schema, file string, opts format.Options, rules Rules) (string, Schema, error) {
	c := NewConverter(nil)
	for range MaxReadings {
		c.Start(s, rules)
		reader, err := format.NewReader(strings.NewReader(file), "f.csv", &opts)
		if err != nil {
			return "", s, err
		}
		first := ""
		for err == nil {
			var batch *column.Batch
			var rows Rows
			if batch, err = reader.Next(); err == nil {
				rows, err = c.Convert(batch)
			}
			if err == nil && first == "" && rows.Len > 0 {
				first = string(rows.Vectors[0].AppendText(nil, 0))
			}
		}
		reader.Close()
		if errors.Is(err, io.EOF) {
			err = c.End()
		}
		if err != nil {
			return "", s, err
		}
		if !c.NeedsReread() {
			s, err = s.Admit(c, 0)
			return first, s, err
		}
	}
	return "", s, ErrTypesKeepChanging
}

func TestAValueInDoubtIsNotReadAgainstItsFile(t *testing.T) {
	many := func(row string) string { return strings.Repeat(row+"\n", column.MaxRows+10) }
	fixed := format.Options{Layout: []format.Field{{Name: "a", Width: 6}, {Name: "b", Width: 4}}}
	for _, c := range []struct {
		name, earlier, file string
		opts                format.Options
		rules               Rules
		// want is the first value, or the flag that the error names.
		want string
	}{
		{name: "no comma", file: "a|b\n" + many("1.234|2"), want: "1.234"},
		{name: "late comma in the column", file: "a|b\n" + many("1.234|2") + "2,5|2\n", want: "1234.0"},
		{name: "late comma beside it", file: "a|b\n" + many("1.234|2") + "1.234|2,5\n", want: "--decimal-mark"},
		{name: "late comma between commas", file: "a,b\n" + many("1.234,2") + "1.234,\"2,5\"\n", want: "--decimal-mark"},
		{name: "comma past the sample", file: "a,b\n" + strings.Repeat("1.234,2\n", 50) + "1.234,\"2,5\"\n", want: "--decimal-mark"},
		{name: "late comma beside a plain point", file: "a|b\n0.125|2\n" + many("1.234|2") + "1.234|2,5\n", want: "0.125"},
		{name: "late comma, remembered point", earlier: "a|b\n0.5|2\n", file: "a|b\n" + many("1,234|2") + "1,234|2,5\n", want: "--decimal-mark"},
		{name: "late comma that fits", earlier: "b|c\n2,5|x\n", file: "a|b\n" + many("1.234|2") + "1.234|2,5\n", want: "--decimal-mark"},
		{name: "late comma, told", file: "a|b\n" + many("1.234|2") + "1.234|2,5\n", opts: format.Options{DecimalMark: "comma"}, want: "1234"},
		{name: "fixed, comma beside it", file: " 1.234 2,5\n", opts: fixed, want: "--decimal-mark"},
		{name: "fixed, remembered point", earlier: "   0.5   2\n", file: " 1,234 2,5\n", opts: fixed, want: "--decimal-mark"},
		{name: "fixed, shows its own", earlier: "   0.5   2\n", file: " 1,234   2\n  12,5   2\n", opts: fixed, want: "1.234"},

		{name: "remembered order", earlier: "a,b\n09/25/2025,x\n", file: "a,b\n04/09/2025,x\n", want: "2025-04-09"},
		{name: "other order beside it", earlier: "a,b\n09/25/2025,x\n", file: "a,b\n04/09/2025,25/09/2025\n", want: "--date-format"},
		{name: "other order late", earlier: "a,c\n09/25/2025,x\n", file: "a,b\n" + many("04/09/2025,") + "04/09/2025,25/09/2025\n", want: "--date-format"},
		{name: "an order for each column", file: "a,b\n04/09/2025,25/09/2025\n09/25/2025,04/09/2025\n", want: "2025-04-09"},
		{name: "points among slashes", file: "a,b\n04.09.2025,x\n09/25/2025,x\n", want: "--date-format"},
		{name: "points, told", file: "a,b\n04.09.2025,x\n", opts: format.Options{DateFormat: "mdy"}, want: "2025-04-09"},
		{name: "other order set aside", earlier: "a,b\n25/09/2025,x\n", file: "a,b\n" + many("04/09/2025,x") + "09/25/2025,x\n", rules: Rules{MaxBadRows: 5}, want: "--date-format"},
		{name: "one slip set aside", earlier: "a,b\n25/09/2025,x\n", file: "a,b\n04/09/2025,x\n09/25/2025,x\n26/09/2025,x\n", rules: Rules{MaxBadRows: 1}, want: "2025-09-04"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, s, err := firstValue(Schema{}, c.earlier, c.opts, c.rules)
			if err != nil {
				t.Fatal(err)
			}
			s, _ = s.Finalize()
			got, _, err := firstValue(s, c.file, c.opts, c.rules)
			if err == nil && got != c.want || err != nil && (!strings.HasPrefix(c.want, "--") || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %q and the error %v, want %s", got, err, c.want)
			}
		})
	}
}

func TestAFilesDecimalCommaHasNoBearingOnItsFolder(t *testing.T) {
	reader, _ := format.NewReader(strings.NewReader("a;b\n2,5;x\n"), "f.csv", nil)
	defer reader.Close()
	batch, err := reader.Next()
	if err != nil {
		t.Fatal(err)
	}
	c := NewConverter([]dest.Label{{Column: "version", Value: "1.234"}})
	c.Start(Schema{}, Rules{})
	rows, err := c.Convert(batch)
	if err != nil || c.NeedsReread() || string(rows.Vectors[2].AppendText(nil, 0)) != "1.234" {
		t.Errorf("got %+v and the error %v", rows, err)
	}
}
