package pattern

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A conformanceCase is one line of a file in testdata.
type conformanceCase struct {
	Globs       []string
	Dot, Nocase bool
	Match, Miss []string
	Error       bool
	Tag         string
}

func readCases(t testing.TB, name string) []conformanceCase {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var in io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		if in, err = gzip.NewReader(file); err != nil {
			t.Fatal(err)
		}
	}
	var cases []conformanceCase
	for lines := json.NewDecoder(in); lines.More(); {
		c := conformanceCase{Dot: true}
		if err := lines.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("%s holds no cases", name)
	}
	return cases
}

func TestConformance(t *testing.T) {
	for _, name := range []string{"examples.jsonl", "rules.jsonl", "disputed.jsonl", "lookaround.jsonl", "globs.jsonl.gz"} {
		t.Run(name, func(t *testing.T) {
			for _, c := range readCases(t, name) {
				c.check(t)
			}
		})
	}
}

func (c conformanceCase) check(t *testing.T) {
	p, err := Compile(Options{Globs: c.Globs, NoDot: !c.Dot, IgnoreCase: c.Nocase})
	if _, refused := errors.AsType[*SyntaxError](err); refused != c.Error {
		t.Errorf("%q (%s): error is %v", c.Globs, c.Tag, err)
	}
	if err != nil {
		return
	}
	for _, key := range c.Match {
		if !p.Match(key) || !p.Live(key[:len(key)/2]) {
			t.Errorf("%q (%s, dot %t) should select and list %q", c.Globs, c.Tag, c.Dot, key)
		}
	}
	for _, key := range c.Miss {
		if p.Match(key) {
			t.Errorf("%q (%s, dot %t) should not select %q", c.Globs, c.Tag, c.Dot, key)
		}
	}
}
