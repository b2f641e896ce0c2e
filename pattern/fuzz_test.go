package pattern

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// checkAnyInput requires a well-formed error, or answers that agree with each other.
func checkAnyInput(t *testing.T, opts Options, key string) {
	p, err := Compile(opts)
	if err != nil {
		if _, ok := errors.AsType[*SyntaxError](err); !ok || strings.Count(err.Error(), "\n") != 3 {
			t.Fatalf("malformed error: %v", err)
		}
		return
	}
	p.m.patience = minSearchWork
	var modTime time.Time
	if selected := p.Select(key, modTime); selected != p.Decide(key, modTime).Selected {
		t.Fatal("Select and Decide disagree")
	} else if selected {
		checkSeek(t, p, "", []string{key})
		checkPrefixes(t, p, "", 4, []string{key})
	}
	for _, c := range p.Captures(key) {
		if !strings.Contains(key, c.Text) {
			t.Fatalf("%v is not in the key", c)
		}
	}
	for g := range p.opts.parsed {
		p.notesOn(g)
	}
}

func FuzzGlob(f *testing.F) {
	for _, c := range readCases(f, "rules.jsonl") {
		for _, glob := range c.Globs {
			f.Add(glob, append(c.Match, c.Miss...)[0], false)
		}
	}
	f.Add("s3://b/{-01..20..3}/[![:alpha:]é-ü]/!(a|{b,c})", "-01/1/d", true)
	f.Add("{a:!(x)*}_{b:{YYYY}(?=.*z)}*(?<!_old).gz", "y_2026.a.gz", false)
	f.Fuzz(func(t *testing.T, glob, key string, flags bool) {
		opts := Options{Globs: []string{glob}, Roots: []string{"s3://b/"}, NoDot: flags, IgnoreCase: flags}
		checkAnyInput(t, opts.during("", "2026-01-15"), key)
	})
}

func FuzzWildcard(f *testing.F) {
	f.Add("^List_[0-9]{8}_[A-Z]{1}.csv$", "List_20200301_A.csv")
	f.Add(`[^a–z\]]{1,3}\{é{2,}^`, "1{éé")
	f.Add("{a:[A-Z]{2}{b:{YYYY}}}{x}", "EU2026{x}")
	f.Fuzz(func(t *testing.T, wildcard, key string) { checkAnyInput(t, Options{Wildcard: wildcard}, key) })
}

// A template that passes Check must be filled by every selected key.
func FuzzTemplate(f *testing.F) {
	f.Add("{{{k}}}/{DD}{file}", "{{k:*}.,x{k:?}}{DD}", "xa31")
	f.Fuzz(func(t *testing.T, text, glob, key string) {
		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		if p, err := Compile(globs(glob)); err == nil && template.Check(p) == nil && p.Match(key) {
			if _, err := template.Fill(p, key, key, nil); err != nil {
				t.Error(err)
			}
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, name := range []string{"report (1).csv", `!(a|b)+[c]{1..2}\d*?`, "./a", "s3://b/a", "a,b}", "@(\xff", "**/a"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || len(name) > maxKeyBytes {
			return
		}
		for _, glob := range []string{Quote(name), "{" + Quote(name) + "," + Quote(name) + "}"} {
			p := mustCompile(t, Options{Globs: []string{glob}, Roots: []string{"s3://b/"}})
			if first, _ := p.Seek(""); !p.Match(name) || !strings.HasPrefix(name, first) || p.Match(name[1:]) {
				t.Errorf("%q does not stand for exactly %q", glob, name)
			}
		}
	})
}

func FuzzPropose(f *testing.F) {
	f.Add("^a[1]{2}_20260101_B$", "^a[1]{2}_20260102_C$")
	f.Add("\xff1", "\xff22")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, proposal := range Propose([]string{a, b}) {
			p := mustCompile(t, Options{Wildcard: proposal.Wildcard})
			for _, name := range proposal.Names {
				if !p.Match(name) {
					t.Errorf("%q does not take %q", proposal.Wildcard, name)
				}
			}
		}
	})
}
