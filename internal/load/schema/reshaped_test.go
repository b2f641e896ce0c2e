package schema

import (
	"errors"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/reshape"
)

// admitJSON reads a file as a loader does. It returns the rows that any reading gave.
func admitJSON(t *testing.T, s Schema, options reshape.Options, text string) (_ Schema, rows int, err error) {
	t.Helper()
	plan, err := options.Plan("key")
	if err != nil {
		t.Fatal(err)
	}
	c := NewConverter(nil)
	for readings := 0; readings == 0 || c.NeedsReread(); readings++ {
		reader, err := format.NewReader(strings.NewReader(text), "f.jsonl", nil)
		if err != nil || readings == MaxReadings {
			t.Fatal(readings, err)
		}
		c.Start(s, Rules{Reshape: plan})
		for b, err := reader.Next(); !eof.Reached(err); b, err = reader.Next() {
			if err != nil {
				t.Fatal(err)
			}
			converted, err := c.Convert(b)
			if rows += converted.Len; err != nil {
				return s, rows, err
			}
		}
		if err := errors.Join(c.End(), reader.Close()); err != nil {
			return s, rows, err
		}
	}
	s, err = s.Admit(c, 0)
	return s, rows, err
}

func TestNoRowPassesWhileAHiddenColumnMayHaveAnotherName(t *testing.T) {
	drop := reshape.Options{Drop: []string{"ssn"}}
	many := strings.Repeat(`{"id":1,"social":"x"}`+"\n", column.MaxRows+1)

	_, rows, err := admitJSON(t, Schema{}, drop, many)
	if _, ok := errors.AsType[*Unguarded](err); !ok || rows > 0 {
		t.Errorf("without the column: %d rows, %v", rows, err)
	}
	s, rows, err := admitJSON(t, Schema{}, drop, many+`{"ssn":"y"}`)
	if err != nil || rows != column.MaxRows+2 || s.Find("ssn") >= 0 {
		t.Errorf("with the column in the last batch: %d rows, %v", rows, err)
	}
	if _, rows, err = admitJSON(t, s, drop, many); err != nil || rows != column.MaxRows+1 {
		t.Errorf("with no new column: %d rows, %v", rows, err)
	}
	if _, _, err = admitJSON(t, s, reshape.Options{Where: []string{"kind=a"}}, many); err == nil {
		t.Error("a condition that no row can meet left them all out")
	}
	if _, _, err = admitJSON(t, s, reshape.Options{Where: []string{"deleted!=true"}}, many); err != nil {
		t.Errorf("a condition that null meets: %v", err)
	}
}

func TestARenameIsOfferedForOneColumnInPlaceOfAnother(t *testing.T) {
	s, _, err := admitJSON(t, Schema{}, reshape.Options{}, `{"id":1,"a":1,"b":1}`)
	if err != nil {
		t.Fatal(err)
	}
	s, _ = s.Finalize()
	for file, want := range map[string]string{
		`{"x":1,"id":1,"b":1}`:       "--rename x=a",
		`{"id":1,"x":1}`:             "--rename x=a",
		`{"id":1,"a":1,"b":1,"x":1}`: "",
		`{"id":1,"a":1,"x":1,"y":1}`: "",
		`{"x":1,"id":1}`:             "",
	} {
		next, _, err := admitJSON(t, s, reshape.Options{}, file)
		next, notes := next.Finalize()
		if _, again := next.Finalize(); err != nil || len(again) > 0 || len(notes) != min(len(want), 1) || want != "" && !strings.HasSuffix(notes[0].Text, want) {
			t.Errorf("%s: %v, %v", file, notes, err)
		}
	}
}
