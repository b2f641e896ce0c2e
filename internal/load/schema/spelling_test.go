package schema

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/remedy"
)

// converted reads a file of one batch against a schema.
func converted(t *testing.T, s Schema, name, file string, rules Rules) (*Converter, Rows, error) {
	t.Helper()
	return convertedWith(t, s, name, file, format.Options{}, rules)
}

func convertedWith(t *testing.T, s Schema, name, file string, opts format.Options, rules Rules) (*Converter, Rows, error) {
	t.Helper()
	reader, err := format.NewReader(strings.NewReader(file), name, &opts)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	batch, err := reader.Next()
	if _, end := reader.Next(); err != nil || !errors.Is(end, io.EOF) {
		t.Fatal(err, end)
	}
	c := NewConverter(nil)
	c.Start(s, rules)
	rows, err := c.Convert(batch)
	return c, rows, errors.Join(err, c.End())
}

func TestExactSpellingMatchesFirst(t *testing.T) {
	old := Schema{Columns: []Column{{Name: "id", Key: "id"}, {Name: "Env", Key: "env"}, {Name: "env_2", Key: "env2"}}}
	for _, c := range []struct {
		name  string
		from  Schema
		files []string
		want  string
	}{
		{name: "a.csv", files: []string{"id,Env,env\n1,U1,l1\n", "id,env,Env\n2,l2,U2\n", "id,env\n3,l3\n"}, want: "id 1 2 3|Env U1 U2|env_2 l1 l2 l3"},
		{name: "a.csv", files: []string{"id,env\n1,l1\n", "id,Env,env\n2,U2,l2\n", "id,Env\n3,U3\n"}, want: "id 1 2 3|env l1 l2|Env_2 U2 U3"},
		{name: "a.csv", files: []string{"id,a,a\n1,x1,y1\n", "a,id,a\nx2,2,y2\n", "id,a\n3,x3\n"}, want: "id 1 2 3|a x1 x2 x3|a_2 y1 y2"},
		{name: "a.csv", files: []string{"id,Address,address_2\n1,x1,y1\n", "id,address\n2,x2\n"}, want: "id 1 2|Address x1 x2|address_2 y1"},
		{name: "a.csv", from: old, files: []string{"id,env,Env\n2,l2,U2\n"}, want: "id 2|Env U2|env_2 l2"},
		{name: "a.json", files: []string{`{"Env":"U1","env":"l1"}`, `{"env":"l2","Env":"U2"}`}, want: "Env U1 U2|env_2 l1 l2"},
	} {
		// Files are read side by side, so each may have begun before any was admitted.
		for _, together := range []bool{false, true} {
			s, values := c.from, map[int]string{}
			for _, file := range c.files {
				against := s
				if together {
					against = c.from
				}
				converter, rows, err := converted(t, against, c.name, file, Rules{})
				if err != nil {
					t.Fatal(err)
				}
				if s, err = s.Admit(converter, 0); err != nil {
					t.Fatal(err)
				}
				positions, ok := converter.Positions(s)
				if !ok {
					t.Fatalf("%q does not fit %+v", file, s.names())
				}
				for i, at := range positions {
					values[at] += " " + string(rows.Vectors[i].AppendText(nil, 0))
				}
			}
			got := s.names()
			for i := range got {
				got[i] += values[i]
			}
			if got := strings.Join(got, "|"); got != c.want {
				t.Errorf("%q: got %s, want %s", c.files, got, c.want)
			}
		}
	}
}

func TestAKeyIsNeverToldToBeNull(t *testing.T) {
	const file = "id,n\n7,1\nX1299,2\n"
	rules := Rules{Key: []string{"id"}}
	s := Schema{Columns: []Column{{Name: "id", Key: "id", Target: column.Target{Type: column.Type{Kind: column.Integer}, Origin: column.Final}}}}
	_, _, err := converted(t, s, "a.csv", file, rules)
	if got, want := remedy.Of(err).Remedies, []remedy.Remedy{remedy.Set("type", "id=text"), remedy.Option("maxBadRows")}; !slices.Equal(got, want) {
		t.Fatalf("got %v, which names %v", err, got)
	}
	rules.Types = map[string]column.Type{"id": {Kind: column.Text}}
	if s, err = s.Choose(rules); err != nil {
		t.Fatal(err)
	}
	if _, rows, err := converted(t, s, "a.csv", file, rules); err != nil || string(rows.Vectors[0].Text(1)) != "X1299" {
		t.Fatal(err)
	}

	rules.Types = nil
	c, _, _ := converted(t, Schema{}, "a.csv", file, rules)
	s, _ = Schema{}.Admit(c, 0)
	if _, notes := s.Finalize(); len(notes) > 0 {
		t.Errorf("a new table has the notes %v", notes)
	}
}

func TestAColumnKeepsToOneCurrency(t *testing.T) {
	price, _ := column.ParseType("decimal(10,2)")
	rules := Rules{Types: map[string]column.Type{"price": price}}
	got, s, err := firstValue(Schema{}, "price,id\n\"$1,234.50\",1\n7,2\n", format.Options{}, rules)
	if err != nil || got != "1234.50" {
		t.Fatalf("got %s and %v", got, err)
	}
	for _, c := range []struct {
		from Schema
		file string
	}{
		{s, "price,id\n€5.00,1\n"},
		{Schema{}, "price,id\n$5.00,1\n£5.00,2\n"},
		{Schema{}, "price,id\n" + strings.Repeat("£5.00,1\n", column.MaxRows+1) + "$5.00,2\n"},
	} {
		if _, _, err := firstValue(c.from, c.file, format.Options{}, rules); err == nil || !strings.Contains(err.Error(), "the column's other values are in") {
			t.Errorf("%.40q: got %v", c.file, err)
		}
	}
}
