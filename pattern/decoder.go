package pattern

import (
	"encoding/binary"
	"sort"
	"unicode"
	"unicode/utf8"
)

// A decoder recognises the UTF-8 of a class's members byte by byte. All the classes of a program share its steps.
type decoder struct {
	steps [][]branch
	known map[string]int32 // the steps, by their branches
}

// A branch leads from one step to another on the bytes from lo to hi.
type branch struct {
	lo, hi byte
	to     int32
}

// The two ends of decoding, which are also the first two steps.
const (
	notMember int32 = iota
	isMember
)

func newDecoder() decoder {
	return decoder{steps: make([][]branch, 2), known: map[string]int32{"": notMember}}
}

func (d *decoder) next(step int32, b byte) int32 {
	for _, br := range d.steps[step] {
		if br.lo <= b && b <= br.hi {
			return br.to
		}
	}
	return notMember
}

// add returns the first step of a class, given as sorted, disjoint spans.
func (d *decoder) add(members []span) int32 {
	var branches []branch
	for _, size := range []struct {
		lead      byte
		following int
		span
	}{
		{0x00, 0, span{0, utf8.RuneSelf - 1}},
		{0xC0, 1, span{utf8.RuneSelf, 0x7FF}},
		{0xE0, 2, span{0x800, 0xFFFF}},
		{0xF0, 3, span{0x10000, unicode.MaxRune}},
	} {
		ofSize, shift := clip(members, size.span), 6*size.following
		for bits := range size.hi>>shift + 1 {
			branches = addBranch(branches, size.lead|byte(bits), d.block(ofSize, bits<<shift, size.following))
		}
	}
	return d.intern(branches)
}

// block returns the step that reads the continuation bytes of the code points that begin with the bits of first.
func (d *decoder) block(members []span, first rune, following int) int32 {
	last := first + 1<<(6*following) - 1
	i := sort.Search(len(members), func(i int) bool { return members[i].hi >= first })
	switch {
	case i == len(members) || members[i].lo > last:
		return notMember
	case following == 0:
		return isMember
	case members[i].lo <= first && last <= members[i].hi:
		return d.intern([]branch{{0x80, 0xBF, d.block(members, first, following-1)}})
	}
	var branches []branch
	for bits := range rune(64) {
		branches = addBranch(branches, 0x80|byte(bits), d.block(members, first|bits<<(6*(following-1)), following-1))
	}
	return d.intern(branches)
}

func (d *decoder) intern(branches []branch) int32 {
	var key []byte
	for _, br := range branches {
		key = binary.LittleEndian.AppendUint32(append(key, br.lo, br.hi), uint32(br.to))
	}
	step, ok := d.known[string(key)]
	if !ok {
		step = int32(len(d.steps))
		d.steps = append(d.steps, branches)
		d.known[string(key)] = step
	}
	return step
}

func addBranch(branches []branch, b byte, to int32) []branch {
	if to == notMember {
		return branches
	}
	if last := len(branches) - 1; last >= 0 && branches[last].to == to && branches[last].hi == b-1 {
		branches[last].hi = b
		return branches
	}
	return append(branches, branch{b, b, to})
}

// clip returns the parts of the spans that lie within bounds.
func clip(spans []span, bounds span) []span {
	var within []span
	for _, s := range spans {
		if s = (span{max(s.lo, bounds.lo), min(s.hi, bounds.hi)}); s.lo <= s.hi {
			within = append(within, s)
		}
	}
	return within
}
