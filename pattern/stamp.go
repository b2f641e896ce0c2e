package pattern

import (
	"cmp"
	"math/bits"
)

// A field is what one date token names.
type field uint8

const (
	year field = iota
	month
	day
	hour
	fields = 4
)

var dateTokens = [fields]string{"{YYYY}", "{MM}", "{DD}", "{HH}"}

func fieldOf(token string) (field, bool) {
	for f, name := range dateTokens {
		if token == name {
			return field(f), true
		}
	}
	return 0, false
}

// start and end bound the field's places in YYYYMMDDHH.
func (f field) start() int { return [fields]int{0, 4, 6, 8}[f] }
func (f field) end() int   { return 4 + 2*int(f) }

func fieldAt(place int) field { return field(max(place/2-1, 0)) }

// A stamp is what a thread remembers of the date tokens that it has read, in whatever order they came. It keeps
// no more than the calendar and the window need, so that all ordinary dates lead to the same few states.
type stamp struct {
	read uint8 // a bit for each field that is complete

	// For refusing 30 February. All are cleared once the date is known to be real.
	leap        uint8 // see nextLeap
	monthLength uint8
	day         uint8 // at least 28

	// How the date compares with the window's first and last hour.
	toFirst, toLast difference
}

// A difference is the first place of YYYYMMDDHH, counted from 1, at which a date differs from a bound. It is
// negative if the date's digit is the lower, and 0 if all that were read agree.
type difference int8

// tokens counts the fields that make up the period: the year, then each that follows without a gap.
func (s stamp) tokens() int { return bits.TrailingZeros8(^s.read) }

// readDateDigit takes the digit at a place of YYYYMMDDHH, and reports whether the date can still be real.
func (t *thread) readDateDigit(place, digit int, window *hourRange) bool {
	f := fieldAt(place)
	value, complete := int(t.partial)*10+digit, place == f.end()-1
	t.partial = 0
	if f != year {
		least, most := [fields]int{month: 1, day: 1}[f], [fields]int{month: 12, day: 31, hour: 23}[f]
		if complete && (value < least || value > most) || !complete && digit > most/10 {
			return false
		}
		if !complete {
			t.partial = int32(digit)
		}
	}
	s := &t.date
	if s.read&(1<<f) != 0 { // only the first token of each kind counts
		return true
	}
	if complete {
		s.read |= 1 << f
	}
	if window != nil {
		s.compare(place, digit, window)
	}
	switch {
	case f == year:
		s.leap = nextLeap(s.leap, place, uint8(digit))
	case f == month && complete:
		s.monthLength = [...]uint8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[value-1]
	case f == day && complete:
		s.day = uint8(max(value, 28))
	}
	if s.tokens() <= int(day) {
		return true
	}
	exists := s.day <= s.monthLength || s.day == 29 && s.leap == 1
	s.leap, s.monthLength, s.day = 0, 0, 0
	return exists
}

// nextLeap folds a year's digits, in order, into 1 for a leap year and 0 for any other.
func nextLeap(sofar uint8, place int, digit uint8) uint8 {
	const plainCentury = 2 // the year is xx0x, and xx00 is not a leap year
	switch {
	case place == 2 && digit == 0 && sofar == 0:
		return plainCentury
	case place%2 == 0: // only the parity of a tens digit bears on division by 4
		return digit % 2
	case (sofar*10+digit)%4 != 0, sofar == plainCentury && digit == 0:
		return 0
	}
	return 1
}

func (s *stamp) compare(place, digit int, window *hourRange) {
	// The leading digits that are all known. Differences among them are final, so their place can be forgotten.
	known := 0
	if tokens := s.tokens(); fieldAt(place) == field(tokens) {
		known = place + 1
	} else if tokens > 0 {
		known = field(tokens - 1).end()
	}
	s.toFirst = s.toFirst.with(place, digit-int(window.first[place]-'0'), known)
	s.toLast = s.toLast.with(place, digit-int(window.last[place]-'0'), known)
}

func (d difference) with(place, sign, known int) difference {
	if sign != 0 && (d == 0 || place+1 < d.place()) {
		d = difference((place + 1) * cmp.Compare(sign, 0))
	}
	if d.place() <= known {
		return difference(cmp.Compare(d, 0))
	}
	return d
}

func (d difference) place() int { return int(max(d, -d)) }

// outside reports whether the period is already known to miss the window.
func (s stamp) outside() bool { return s.toFirst == -1 || s.toLast == 1 }

// A timing says what the window makes of the keys that end in some state.
type timing struct {
	kind timingKind
	cut  *Period // for cutByWindow
}

type timingKind uint8

const (
	byModTime   timingKind = iota // they name no period
	inWindow                      // their period lies within the window
	outOfWindow                   // their period misses it
	cutByWindow                   // their period holds one of its ends
	ambiguous                     // the tokens fit them in several places that it treats differently: see locate
)

func (s stamp) timing(window *hourRange) timing {
	tokens := s.tokens()
	switch {
	case window == nil:
		return timing{kind: byModTime}
	case window.empty:
		return timing{kind: outOfWindow}
	case tokens == 0:
		return timing{kind: byModTime}
	case s.outside():
		return timing{kind: outOfWindow}
	case s.toFirst != 1 && window.cutFirst[tokens-1] != nil:
		return timing{cutByWindow, window.cutFirst[tokens-1]}
	case s.toLast != -1 && window.cutLast[tokens-1] != nil:
		return timing{cutByWindow, window.cutLast[tokens-1]}
	}
	return timing{kind: inWindow}
}
