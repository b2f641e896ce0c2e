package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// readAll returns a file's batches and notes.
func readAll(name string, body []byte, opts *Options) (batches []*column.Batch, notes []remedy.Message, err error) {
	r, err := NewReader(bytes.NewReader(body), name, opts)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return batches, r.Notes(), nil
		}
		if err != nil {
			return nil, nil, err
		}
		batches = append(batches, b)
	}
}

// table loads a file as a new table would, and prints that: a line of names and
// types, then one for each row. The first bad row is an error.
func table(name string, body []byte, opts *Options) (string, error) {
	batches, _, err := readAll(name, body, opts)
	if err != nil {
		return "", err
	}
	var all summaries
	for _, b := range batches {
		if len(b.Bad) > 0 {
			return "", b.Bad[0]
		}
		all.Add(b)
	}
	var heads []string
	targets := make([]column.Target, len(all.List))
	for i, s := range all.List {
		if targets[i], err = targets[i].Adapt(s.Name, s.Profile); err != nil {
			return "", err
		}
		heads = append(heads, s.Name+" "+targets[i].Type.String())
	}
	out := []string{strings.Join(heads, "|")}
	var v column.Vector
	for _, b := range batches {
		rows := make([][]string, b.Rows())
		for row := range rows {
			rows[row] = strings.Split(strings.Repeat("∅", len(heads)), "")
		}
		for i := range b.Columns {
			at := all.Index(b.Columns[i].Name)
			if misfits := b.Columns[i].Convert(targets[at], &v); len(misfits) > 0 {
				return "", b.Misfit(i, misfits[0], targets[at])
			}
			if v.Len() != b.Rows() {
				return "", fmt.Errorf("%w: column %d has %d values for %d rows", errRagged, i, v.Len(), b.Rows())
			}
			for row := range rows {
				if !v.Nulls[row] {
					rows[row][at] = string(v.AppendText(nil, row))
				}
			}
		}
		for _, row := range rows {
			out = append(out, strings.Join(row, "|"))
		}
		b.Release()
	}
	return strings.Join(out, "\n"), nil
}

// An example is a file and the table that it gives, or else part of its error.
type example struct {
	name, file, body string
	opts             Options
	want, fails      string
}

func check(t *testing.T, file string, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if e.file == "" {
				e.file = file
			}
			got, err := table(e.file, []byte(e.body), &e.opts)
			switch {
			case e.fails != "" && (err == nil || !strings.Contains(err.Error(), e.fails)):
				t.Errorf("got %.300q and the error %v, want an error with %q", got, err, e.fails)
			case e.fails == "" && (err != nil || got != e.want):
				t.Errorf("got the error %v and\n%.600s\nwant\n%.600s", err, got, e.want)
			}
		})
	}
}

// cells returns the text of each row of a file.
func cells(batches []*column.Batch) (rows [][]string) {
	for _, b := range batches {
		for row := range b.Rows() {
			var values []string
			for i := range b.Columns {
				text, _ := b.Columns[i].Value(row)
				values = append(values, text)
			}
			rows = append(rows, values)
		}
	}
	return rows
}

// A summary is the profile of one named column.
type summary struct {
	Name    string
	Profile column.Profile
}

// summaries gathers the profiles of columns, which it matches by [column.Key].
type summaries struct {
	// List is in order of first appearance.
	List  []summary
	index map[string]int
}

// Add adds the columns of a batch.
func (s *summaries) Add(b *column.Batch) {
	for i := range b.Columns {
		at := s.Index(b.Columns[i].Name)
		s.List[at].Profile.Add(&b.Columns[i])
	}
}

// Index returns the place in List of the column with this name, adding it if it is new.
func (s *summaries) Index(name string) int {
	key := column.Key(name)
	i, ok := s.index[key]
	if !ok {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i, s.index[key], s.List = len(s.List), len(s.List), append(s.List, summary{Name: name})
	}
	return i
}

var errRagged = errors.New("a batch's columns differ in length")
