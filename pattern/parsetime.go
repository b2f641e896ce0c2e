package pattern

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ageSyntax splits an age into weeks, days, and what time.ParseDuration can read. It refuses 1M, which
// elsewhere means a month.
var ageSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^0$|^(?:(\d{1,5})[wW])?(?:(\d{1,5}(?:\.\d+)?)[dD])?(\d[\d.hHms]*[hHms])?$`)
})

// ParseTime reads one end of a window: a date (2026-01-31 or 2026/01/31), a date with a time, RFC 3339, or an age
// before now (see ParseAge). Without an offset of its own, a date is in loc, or UTC if loc is nil.
func ParseTime(text string, now time.Time, loc *time.Location) (time.Time, error) {
	if age, err := ParseAge(text); err == nil {
		return now.Add(-age), nil
	}
	date := strings.NewReplacer("/", "-", " ", "T").Replace(strings.ToUpper(strings.TrimSpace(text)))
	for _, layout := range []string{"2006-1-2", "20060102", "2006-1-2T15:04", "2006-1-2T15:04:05"} {
		if reading, err := time.Parse(layout, date); err == nil {
			return firstInstant(reading, cmp.Or(loc, time.UTC)), nil
		}
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(layout+offset, date); err == nil && strings.Contains(layout, "T") {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a real date or an age: put the year first, as in 2026-01-31, 2026/01/31 "+
		"or 2026-01-31T09:00:00Z, or give an age such as 36h or 7d", text)
}

// ParseAge reads a length of time: 0, 500ms, 90s, 1h30m, 36h, 7d or 2w. A day is 24 hours.
func ParseAge(text string) (time.Duration, error) {
	if parts := ageSyntax().FindStringSubmatch(strings.TrimSpace(text)); parts != nil && parts[0] != "" {
		weeks, _ := strconv.Atoi(parts[1]) // 0 if absent
		days, _ := strconv.ParseFloat(parts[2], 64)
		hours := strconv.FormatFloat((float64(weeks)*7+days)*24, 'f', -1, 64)
		if age, err := time.ParseDuration(hours + "h" + strings.ToLower(parts[3])); err == nil {
			return age, nil
		}
	}
	return 0, fmt.Errorf("%q is not a length of time: give a number and a unit, as in 30s, 5m, 36h, 7d or 2w", text)
}
