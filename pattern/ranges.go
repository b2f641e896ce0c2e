package pattern

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// numbers is a range of integers: every step-th from origin, between lo and hi.
type numbers struct {
	lo, hi       int64
	open         bool // it has no hi
	origin, step int64
	width        int // what each is padded to, sign included
}

var rangeSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\{(?:(-?\d+)\.\.(-?\d+)?|([A-Za-z])\.\.([A-Za-z]))(?:\.\.-?(\d+))?\}$`)
})

// rangeAt reads the braces just parsed as a range, if they are one.
func (p *globParser) rangeAt(start int) (n node, ok bool, err error) {
	parts := rangeSyntax().FindStringSubmatch(p.text[start:p.pos])
	if parts == nil {
		return n, false, nil
	}
	from, to, fromLetter, toLetter, by := parts[1], parts[2], parts[3], parts[4], parts[5]
	step, _ := strconv.ParseInt(by, 10, 64) // 0 if absent, the largest int64 on overflow
	if step > maxStep || max(len(strings.TrimPrefix(from, "-")), len(strings.TrimPrefix(to, "-"))) > maxDigits {
		problem := fmt.Sprintf("a range's bounds may have %d digits, and its step may be %d", maxDigits, maxStep)
		return n, true, p.fail(start, problem, "Write the leading digits before the braces, or use [0-9]+.")
	}
	step = max(step, 1)
	if fromLetter != "" {
		return letterRange(int64(fromLetter[0]), int64(toLetter[0]), step, start), true, nil
	}
	first, _ := strconv.ParseInt(from, 10, 64)
	r := numbers{lo: first, open: to == "", origin: first, step: step}
	if !r.open {
		last, _ := strconv.ParseInt(to, 10, 64)
		r.lo, r.hi = min(first, last), max(first, last)
	}
	if isPadded(from) || isPadded(to) {
		r.width = max(len(from), len(to))
	}
	return node{kind: kindNumbers, numbers: r}, true, nil
}

func isPadded(number string) bool {
	digits := strings.TrimPrefix(number, "-")
	return len(digits) > 1 && digits[0] == '0'
}

func letterRange(from, to, step int64, at int) node {
	n := node{kind: kindBraces}
	for letter := min(from, to); letter <= max(from, to); letter++ {
		if (letter-from)%step == 0 {
			n.choices = append(n.choices, []node{literal(string(rune(letter)), at)})
		}
	}
	return n
}

// numbers compiles a range digit by digit, so its size does not depend on how many numbers it holds.
func (c *compiler) numbers(r numbers, next int32) int32 {
	var entry int32
	if r.lo < 0 {
		least := int64(1)
		if !r.open {
			least = max(least, -r.hi)
		}
		negatives := numbers{lo: least, hi: -r.lo, origin: -r.origin, step: r.step, width: max(r.width-1, 0)}
		entry = c.bytes("-", c.naturals(negatives, next))
	}
	if r.open || r.hi >= 0 {
		r.lo = max(r.lo, 0)
		entry = c.either(entry, c.naturals(r, next))
	}
	return entry
}

// naturals compiles a range that holds no negative number.
func (c *compiler) naturals(r numbers, next int32) int32 {
	remainder := (r.origin%r.step + r.step) % r.step
	d := digitCompiler{c, int32(r.step), []int32{c.emit(inst{op: opRemainder, arg: int32(remainder), next: next})}}
	lo, hi := fmt.Sprintf("%0*d", r.width, r.lo), fmt.Sprintf("%0*d", r.width, r.hi)
	var entry int32
	if r.open {
		hi = strings.Repeat("9", len(lo))
		longer, _ := c.loop(func(next int32) int32 { return d.digit('0', '9', next) }, d.anyDigits(len(lo)))
		entry = d.digit('1', '9', longer)
	}
	for ; len(lo) < len(hi); lo = "1" + strings.Repeat("0", len(lo)) {
		entry = c.either(entry, d.between(lo, strings.Repeat("9", len(lo))))
	}
	return c.either(entry, d.between(lo, hi))
}

type digitCompiler struct {
	*compiler
	step  int32
	tails []int32 // tails[n] takes any n digits and ends the number
}

func (d *digitCompiler) digit(lo, hi byte, next int32) int32 {
	return d.emit(inst{op: opDigit, lo: lo, hi: hi, arg: d.step, next: next})
}

func (d *digitCompiler) anyDigits(n int) int32 {
	for len(d.tails) <= n {
		d.tails = append(d.tails, d.digit('0', '9', d.tails[len(d.tails)-1]))
	}
	return d.tails[n]
}

// between takes the numbers from lo to hi, which have the same length.
func (d *digitCompiler) between(lo, hi string) int32 {
	zeros, nines := strings.Repeat("0", len(lo)), strings.Repeat("9", len(lo))
	switch {
	case lo == zeros && hi == nines:
		return d.anyDigits(len(lo))
	case lo[0] == hi[0]:
		return d.digit(lo[0], lo[0], d.between(lo[1:], hi[1:]))
	}
	entry := d.either(d.digit(lo[0], lo[0], d.between(lo[1:], nines[1:])), d.digit(hi[0], hi[0], d.between(zeros[1:], hi[1:])))
	if lo[0]+1 < hi[0] {
		entry = d.either(entry, d.digit(lo[0]+1, hi[0]-1, d.anyDigits(len(lo)-1)))
	}
	return entry
}
