package schema

import (
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/remedy"
)

// following returns the options that a remedy asks for.
func following(t *testing.T, r remedy.Remedy) (opts format.Options, rules Rules) {
	t.Helper()
	switch opts.Delimiter = "|"; r.Option {
	case "null":
		opts.Null = []string{r.Value}
	case "dateFormat":
		opts.DateFormat = r.Value
	case "decimalMark":
		opts.DecimalMark = r.Value
	case "maxBadRows":
		rules.MaxBadRows = 1
	case "type":
		name, text, _ := strings.Cut(r.Value, "=")
		chosen, err := column.ParseType(text)
		if err != nil {
			t.Fatal(err)
		}
		rules.Types = map[string]column.Type{column.Key(name): chosen}
	default:
		t.Fatalf("the test cannot follow %v", r)
	}
	return opts, rules
}

func fileOf(values string) string {
	return "v|id\n" + strings.ReplaceAll(values, " & ", "|1\n") + "|1\n"
}

func TestNotesOnTextNameARemedyThatWorks(t *testing.T) {
	for values, want := range map[string]string{
		"$1,234.50 & $7":                       "decimal(18,2) 1234.50",
		"12.5% & 3 %":                          "decimal(18,1) 12.5",
		"-1.234,5 € & 2 €":                     "decimal(18,1) -1234.5",
		"007 & 8":                              "integer 7",
		"(12.50) & 3":                          "decimal(18,2) -12.50",
		"5 & n/a":                              "integer 5",
		"31/01/26":                             "date 2026-01-31",
		"01-31-26":                             "date 2026-01-31",
		"9-Mar-11":                             "date 2011-03-09",
		"2026-01-01 10:00 & 2026-01-01 10:00Z": "timestamptz 2026-01-01 10:00:00+00:00",
		"2026-01-01 10:00:00.1234567":          "timestamp 2026-01-01 10:00:00.123456",
		"2026-01-01T10:00:00.1234567Z":         "timestamptz 2026-01-01 10:00:00.123456+00:00",
		"1e-300 & 9007199254740993":            "float 1e-300",
		"1" + strings.Repeat("0", 38) + "1 & 2.5": "float 1e+39",
	} {
		_, s, err := firstValue(Schema{}, fileOf(values), format.Options{Delimiter: "|"}, Rules{})
		_, notes := s.Finalize()
		if err != nil || len(notes) != 1 || len(notes[0].Remedies) != 1 {
			t.Errorf("%s: got %v and the notes %v", values, err, notes)
			continue
		}
		opts, rules := following(t, notes[0].Remedies[0])
		first, s, err := firstValue(Schema{}, fileOf(values), opts, rules)
		if err != nil || s.Columns[0].Type.String()+" "+first != want {
			t.Errorf("%s: after %v, got %s and %v, want %s", values, notes[0], first, err, want)
		}
	}
}

// Each remedy is tried on the same table, and must give its first value.
func TestMisfitsNameRemediesThatWork(t *testing.T) {
	for _, c := range []struct{ earlier, values, want string }{
		{"1", "X12 & 2", "X12,,2"},
		{"1", "007 & 2", "007,7,2"},
		{"1.50", "$5 & 2", "$5,5.00,2.00"},
		{"25/09/2025", "09/25/2025 & 01/01/2025", "2025-09-25,2025-01-01"},
		{"2026-01-01 10:00Z", "2026-01-02 10:00 & 2026-01-03 10:00Z", "2026-01-02 10:00:00+00:00,2026-01-03 10:00:00+00:00"},
	} {
		_, s, _ := firstValue(Schema{}, fileOf(c.earlier), format.Options{Delimiter: "|"}, Rules{})
		s, _ = s.Finalize()
		_, _, refusal := firstValue(s, fileOf(c.values), format.Options{Delimiter: "|"}, Rules{})
		var got []string
		for _, r := range remedy.Of(refusal).Remedies {
			opts, rules := following(t, r)
			chosen, err := s.Choose(rules)
			if err != nil {
				t.Fatal(err)
			}
			first := "no row"
			if c, rows, err := convertedWith(t, chosen, "a.csv", fileOf(c.values), opts, rules); err != nil || c.NeedsReread() {
				t.Errorf("after %v: %v", r, err)
			} else if first = ""; !rows.Vectors[0].Nulls[0] {
				first = string(rows.Vectors[0].AppendText(nil, 0))
			}
			got = append(got, first)
		}
		if strings.Join(got, ",") != c.want {
			t.Errorf("%v\ngot %q, want %s", refusal, got, c.want)
		}
	}
}
