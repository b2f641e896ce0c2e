package column

import (
	"strings"
	"time"
)

const (
	secondsPerDay   = 24 * 60 * 60
	microsPerSecond = 1_000_000
	microsPerDay    = secondsPerDay * microsPerSecond
)

// A moment is a date, perhaps with a time of day and an offset from UTC.
type moment struct {
	year, month, day int
	micros           int64 // since midnight, less the offset
	clock, zoned     bool
	tooFine          bool // has a fraction of a microsecond, which is not kept
	// unordered says that month and day may be the other way round. As parsed,
	// the day came first.
	unordered bool
	dotted    bool // written like 04.09.2025
}

// inOrder returns m as it reads in this order of day and month.
func (m moment) inOrder(order DateFormat) moment {
	if m.unordered && order == MonthFirst {
		m.day, m.month = m.month, m.day
	}
	return m
}

var daysBeforeMonth = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// days returns the days since 1970, and whether the calendar has such a date.
func (m moment) days() (int64, bool) {
	if m.year < 1 || m.month < 1 || m.month > 12 || m.day < 1 {
		return 0, false
	}
	first, next := daysBeforeMonth[m.month-1], daysBeforeMonth[m.month]
	if m.year%4 == 0 && (m.year%100 != 0 || m.year%400 == 0) && m.month >= 2 {
		next++
		if m.month > 2 {
			first++
		}
	}
	const daysBefore1970 = 719162
	y := uint(m.year - 1)
	return int64(y*365+y/4-y/100+y/400) + int64(first+m.day-1-daysBefore1970), first+m.day <= next
}

// parseMoment reads a date by format, if that is a pattern, or else in any usual
// spelling with a four-digit year. It leaves checking the calendar to days.
func parseMoment(s []byte, format DateFormat) (m moment, ok bool) {
	if format.isPattern() {
		if c := (cursor{s}); c.pattern(format, &m) && c.timeAndZone(&m) {
			return m, true
		}
		m = moment{}
	}
	c := cursor{s}
	ok = c.date(&m) && c.timeAndZone(&m)
	return m, ok
}

// parseISO is the fast path for 2006-01-02 and 2006-01-02 15:04:05.
func parseISO(s []byte) (days, micros int64, ok bool) {
	if len(s) != len(time.DateOnly) && len(s) != len(time.DateTime) || s[4] != '-' || s[7] != '-' {
		return 0, 0, false
	}
	century, year := twoDigits(s[0], s[1]), twoDigits(s[2], s[3])
	days, ok = moment{year: century*100 + year, month: twoDigits(s[5], s[6]), day: twoDigits(s[8], s[9])}.days()
	if len(s) == len(time.DateTime) {
		hour, minute, second := twoDigits(s[11], s[12]), twoDigits(s[14], s[15]), twoDigits(s[17], s[18])
		ok = ok && (s[10] == ' ' || s[10] == 'T') && s[13] == ':' && s[16] == ':' && hour < 24 && minute < 60 && second < 60
		micros = int64((hour*60+minute)*60+second) * microsPerSecond
	}
	return days, micros, ok && century < 100 && year < 100
}

// twoDigits returns 100 for anything but two digits.
func twoDigits(a, b byte) int {
	if !isDigit(a) || !isDigit(b) {
		return 100
	}
	return int(a-'0')*10 + int(b-'0')
}

// A cursor is the part of a date that has yet to be read.
type cursor struct{ rest []byte }

// digits reads between least and most digits.
func (c *cursor) digits(minDigits, maxDigits int, value *int) bool {
	n, sum := 0, 0
	for ; n < maxDigits && n < len(c.rest) && isDigit(c.rest[n]); n++ {
		sum = sum*10 + int(c.rest[n]-'0')
	}
	if n < minDigits {
		return false
	}
	*value, c.rest = sum, c.rest[n:]
	return true
}

// word reads text in any letter case.
func (c *cursor) word(text string) bool {
	if len(c.rest) < len(text) || !strings.EqualFold(string(c.rest[:len(text)]), text) {
		return false
	}
	c.rest = c.rest[len(text):]
	return true
}

// oneOf reads any one of the characters in set, and returns zero if it cannot.
func (c *cursor) oneOf(set string) byte {
	for i := 0; i < len(set) && len(c.rest) > 0; i++ {
		if c.rest[0] == set[i] {
			c.rest = c.rest[1:]
			return set[i]
		}
	}
	return 0
}

func (c *cursor) monthName(month *int) bool {
	if len(c.rest) < 3 || isDigit(c.rest[0]) {
		return false
	}
	for m := time.January; m <= time.December; m++ {
		if name := m.String(); c.rest[0]&^0x20 == name[0] && (c.word(name) || c.word(name[:3])) {
			*month = int(m)
			return true
		}
	}
	return false
}

func (c *cursor) date(m *moment) bool {
	if c.monthName(&m.month) { // Jan 31, 2024
		if c.oneOf(" ") == 0 || !c.digits(1, 2, &m.day) {
			return false
		}
		c.oneOf(",")
		return c.oneOf(" ") != 0 && c.digits(4, 4, &m.year)
	}
	yearFirst := c.digits(4, 4, &m.year)
	if !yearFirst && !c.digits(1, 2, &m.day) {
		return false
	}
	separator := c.oneOf("-/. ")
	named := c.monthName(&m.month)
	if separator == 0 || !named && (separator == ' ' || !c.digits(1, 2, &m.month)) || c.oneOf("-/. ") != separator {
		return false
	}
	if yearFirst {
		// With points, single digits are more likely a version, such as 2024.1.2.
		before := len(c.rest)
		return c.digits(1, 2, &m.day) && (separator != '.' || before-len(c.rest) == 2)
	}
	m.unordered, m.dotted = !named && m.day != m.month, separator == '.'
	return c.digits(4, 4, &m.year)
}

func (c *cursor) pattern(format DateFormat, m *moment) bool {
	var hour, minute, second int
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			if !c.word(string(format[i : i+1])) {
				return false
			}
			continue
		}
		i++
		// Parts that touch need both of their digits.
		minDigits := 1
		if i >= 3 && format[i-3] == '%' || i+1 < len(format) && format[i+1] == '%' {
			minDigits = 2
		}
		var ok bool
		switch format[i] {
		case 'Y':
			ok = c.digits(4, 4, &m.year)
		case 'y':
			ok = c.digits(2, 2, &m.year)
			if m.year += 1900; m.year < 1969 { // as POSIX has it
				m.year += 100
			}
		case 'm':
			ok = c.digits(minDigits, 2, &m.month)
		case 'b':
			ok = c.monthName(&m.month)
		case 'd':
			ok = c.digits(minDigits, 2, &m.day)
		case 'H':
			ok, m.clock = c.digits(minDigits, 2, &hour), true
		case 'M':
			ok = c.digits(2, 2, &minute)
		case 'S':
			ok = c.digits(2, 2, &second)
		}
		if !ok {
			return false
		}
	}
	return !m.clock || c.finishClock(m, hour, minute, second)
}

// timeAndZone reads all that follows the date.
func (c *cursor) timeAndZone(m *moment) bool {
	if len(c.rest) == 0 {
		return true
	}
	if !m.clock {
		var hour, minute, second int
		c.oneOf(",")
		m.clock = c.oneOf("T t") != 0 && c.digits(1, 2, &hour) && c.oneOf(":") != 0 && c.digits(2, 2, &minute) &&
			c.seconds(&second) && c.finishClock(m, hour, minute, second)
	}
	return m.clock && (len(c.rest) == 0 || c.zone(m)) && len(c.rest) == 0
}

// seconds reads the seconds, which may be left out unless a fraction follows.
func (c *cursor) seconds(second *int) bool {
	next := c.oneOf(":.,")
	return next == 0 || next == ':' && c.digits(2, 2, second)
}

// finishClock reads a fraction of a second and AM or PM, if they are there.
func (c *cursor) finishClock(m *moment, hour, minute, second int) bool {
	var micros int64
	if c.oneOf(".,") != 0 {
		place, digit := int64(microsPerSecond), 0
		for c.digits(1, 1, &digit) {
			place /= 10
			micros += int64(digit) * place
			m.tooFine = m.tooFine || place == 0 && digit != 0
		}
		if place == microsPerSecond {
			return false
		}
	}
	if len(c.rest) >= len("pm") {
		afternoon := c.word(" pm") || c.word("pm")
		if afternoon || c.word(" am") || c.word("am") {
			if hour < 1 || hour > 12 {
				return false
			}
			if hour %= 12; afternoon {
				hour += 12
			}
		}
	}
	m.micros = int64((hour*60+minute)*60+second)*microsPerSecond + micros
	return hour < 24 && minute < 60 && second < 60
}

func (c *cursor) zone(m *moment) bool {
	m.zoned = true
	c.oneOf(" ")
	if c.oneOf("Zz") != 0 || c.word("UTC") || c.word("GMT") {
		return true
	}
	var hours, minutes int
	sign := c.oneOf("+-")
	if sign == 0 || !c.digits(2, 2, &hours) {
		return false
	}
	if (c.oneOf(":") != 0 || len(c.rest) > 0) && !c.digits(2, 2, &minutes) {
		return false
	}
	offset := int64(hours*60+minutes) * 60 * microsPerSecond
	if sign == '-' {
		offset = -offset
	}
	m.micros -= offset
	return hours < 24 && minutes < 60
}
