package schema

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/format"
)

func batchesOf(t *rapid.T, file string, use func(*column.Batch)) {
	reader, err := format.NewReader(strings.NewReader(file), "f.csv", &format.Options{Delimiter: "|"})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for batch, err := reader.Next(); !errors.Is(err, io.EOF); batch, err = reader.Next() {
		if err != nil {
			t.Fatal(err)
		}
		use(batch)
	}
}

// The optimistic way, which sees files one at a time and profiles little, must
// end as the plain one does: profile everything, and only then convert.
func TestSettlingFileByFileEqualsProfilingAll(t *testing.T) {
	families := [][]string{
		{"", "5", "-12", "123456789012345678", "1.5", "2.50", "0.123456", "12345678901234567890.5", "1,5", "007", "1e300"},
		{"", "2025-01-02", "2025-01-02 03:04:05", "25/09/2025", "09/25/2025", "2025-01-02T03:04:05Z"},
		{"", " ", "true", "word", "1", "2025-01-02"},
	}
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom(rapid.SampledFrom(families).Draw(t, "family")), 1, 2)
		var files []string
		var all column.Profile
		for _, file := range rapid.SliceOfN(values, 1, 4).Draw(t, "files") {
			files = append(files, "v|id\n"+strings.Join(file, "|1\n")+"|1\n")
			batchesOf(t, files[len(files)-1], func(b *column.Batch) { all.Add(&b.Columns[0]) })
		}
		want, _ := column.Target{}.Adapt("v", all)

		var s Schema
		due := slices.Clone(files)
		for step := 0; len(due) > 0; step++ {
			c := NewConverter(nil)
			c.Start(s, Rules{})
			batchesOf(t, due[0], func(b *column.Batch) {
				if _, err := c.Convert(b); err != nil {
					t.Fatal(err)
				}
			})
			next, err := s.Admit(c, 0)
			if err = errors.Join(err, c.End()); err != nil || step > 40 {
				t.Fatal(step, err)
			}
			if _, fits := c.Positions(next); fits {
				due = due[1:]
			}
			if slices.ContainsFunc(Changes(s, next), func(c Change) bool { return c.Reload }) {
				due = slices.Clone(files)
			}
			s = next
		}
		if got := s.Columns[0].Type; got != want.Type {
			t.Fatalf("settled as %s, want %s", got, want.Type)
		}
	})
}

func TestOnlyExactChangesKeepTheRows(t *testing.T) {
	open := func(name string, mark column.Mark) Schema {
		kind, _ := column.ParseType(name)
		return Schema{Columns: []Column{{Name: "v", Target: column.Target{Type: kind, Notation: column.Notation{Mark: mark}}}}}
	}
	for _, c := range []struct {
		from, to Schema
		want     string
	}{
		{open("integer", ""), open("decimal(18,2)", column.Point), "reload false, clear false"},
		{open("date", ""), open("timestamp", ""), "reload false, clear false"},
		{open("", ""), open("integer", ""), "reload false, clear true"},
		{open("integer", ""), open("text", ""), "reload true, clear false"},
		{open("integer", ""), open("float", ""), "reload true, clear false"},
		{open("decimal(18,2)", column.Point), open("decimal(18,2)", column.ByFile), "reload true, clear false"},
		{open("decimal(18,3)", column.Point), open("decimal(18,1)", column.Comma), "reload true, clear true"},
	} {
		change := Changes(c.from, c.to)[0]
		if got := fmt.Sprintf("reload %t, clear %t", change.Reload, change.Clear); got != c.want {
			t.Errorf("%s to %s: %s", change.From.Type, change.To.Type, got)
		}
	}
}
