package pattern

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	now := time.Date(2026, 6, 15, 12, 0, 0, 0, time.UTC)
	for want, spellings := range map[string][]string{
		"2026-01-30T23:00:00Z":   {"2026-01-31", "2026/01/31", " 2026/1/31 ", "20260131", "2026-01-31T00:00", "2026-01-31 00:00:00"},
		"2026-01-31T09:00:00Z":   {"2026-01-31T09:00:00Z", "2026-01-31t09:00z", "2026-01-31T11:00:00+02:00", "2026-01-31 04:00:00-05"},
		"2026-01-31T09:00:00.5Z": {"2026-01-31T09:00:00.500Z"},
		"2026-03-29T01:00:00Z":   {"2026-03-29 02:30"}, // the clocks skipped it
		"2026-06-14T00:00:00Z":   {"36h", "1d12h", "1.5d", "2160m", "36H"},
		"2026-06-01T12:00:00Z":   {"14d", "2w", "1w7D"},
	} {
		for _, text := range spellings {
			if got, err := ParseTime(text, now, paris); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
				t.Errorf("ParseTime(%q) = %v, %v; want %s", text, got.UTC(), err, want)
			}
		}
	}
	for _, text := range []string{"", "7", "2026", "-7d", "1M", "d", "04/09/2025", "2026-02-30", "2026-01-31T25:00", "99999w", "yesterday"} {
		if got, err := ParseTime(text, now, nil); err == nil {
			t.Errorf("ParseTime(%q) = %v, want an error", text, got)
		}
	}
}

func TestParseAge(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "500ms": time.Second / 2, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour} {
		if got, err := ParseAge(text); err != nil || got != want {
			t.Errorf("ParseAge(%q) = %v, %v", text, got, err)
		}
	}
}

func TestDateIsTheLeftmostThatFits(t *testing.T) {
	for _, c := range []struct{ glob, key, start, end string }{
		{"**/{YYYY}/{MM}/**", "1999/13/2025/12/2026/01/a", "2025-12-01T00", "2026-01-01T00"},
		{"*{YYYY}{MM}{DD}*", "id20260230_20260301_20260401", "2026-03-01T00", "2026-03-02T00"},
		{"{*x,}{YYYY}*", "2025x2026", "2025-01-01T00", "2026-01-01T00"},
		{"{YYYY}/{MM}/x{YYYY}{MM}{DD}{HH}", "2026/01/x1999120509", "2026-01-05T09", "2026-01-05T10"},
		{"{YYYY}/01/{DD}", "2026/01/05", "2026-01-01T00", "2027-01-01T00"},
	} {
		const layout = "2006-01-02T15"
		period, ok := mustCompile(t, globs(c.glob)).Date(c.key)
		if !ok || period.Start.Format(layout) != c.start || period.End.Format(layout) != c.end {
			t.Errorf("%s: Date(%q) = %v, %t", c.glob, c.key, period, ok)
		}
	}
	if period, ok := mustCompile(t, globs("{YYYY}/*", "*/a")).Date("2026/a"); ok {
		t.Errorf("the deciding glob has no tokens, yet Date = %v", period)
	}
}

func TestAdjacentWindowsShareNoFileAndMissNone(t *testing.T) {
	for seed := range uint64(300) {
		s := newScenario(seed)
		cut := s.nearTime()
		s.opts.Window.After, s.opts.Window.Before = time.Time{}, cut
		earlier := mustCompile(t, s.opts)
		s.opts.Window.After, s.opts.Window.Before = cut, time.Time{}
		later := mustCompile(t, s.opts)
		for _, key := range s.keys {
			modTime := s.nearTime()
			if n := bit(earlier.Select(key, modTime)) + bit(later.Select(key, modTime)); n != bit(later.Match(key)) {
				t.Fatalf("seed %d: %q is in %d windows", seed, key, n)
			}
		}
	}
}
