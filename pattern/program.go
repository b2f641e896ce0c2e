package pattern

import "math"

// A program is a whole selection as a graph of instructions. Threads walk it (thread.go).
type program struct {
	insts   []inst
	start   int32
	decoder decoder
	rules   []rule
	joined  bool // some rules stand for several globs: see planter.joins

	markNames   []string // of the captures that opOpen and opClose belong to
	lookbehinds []thread // what runs from the start of each name

	// The instructions below pathsEnd follow the source paths. Without a thread there, nothing is selected.
	pathsEnd int32

	noDot           bool
	needsCharacters bool       // it has !(…) or lookaround, which must know where characters end
	hours           *hourRange // the window, if there is one

	// endings has the bytes that a selected key may end in. One look at it saves
	// the walk over most keys, for a glob such as **/*.csv that no prefix rules out.
	endings    [256]bool
	endsFreely bool // in any byte

	// Bytes that no instruction tells apart share a column in the automaton's transitions.
	column [256]uint8
	firsts []byte // the least byte of each column
}

// A rule is what can decide a key. The last one that matches does.
type rule struct {
	kind      ruleKind
	text      string
	index     int // in Options.Globs, or WildcardIndex
	selects   bool
	dated     bool // it has a date token
	namesYear bool // every key that it matches has a {YYYY}
	captures  []string
}

// hasFields reports whether the rule reads anything from a key, so that it matters how the key fits.
func (r rule) hasFields() bool { return r.dated || len(r.captures) > 0 }

type ruleKind uint8

const (
	ruleGlob       ruleKind = iota // or the wildcard
	ruleEverything                 // stands in where neither was given
	ruleExclude
)

// Values that stand where the number of a rule is expected.
const (
	noRule   int32 = -1
	pathRule int32 = math.MaxInt32 // the key is under a source path
)

type inst struct {
	op     op
	lo, hi byte
	next   int32
	arg    int32

	lastRule  int32 // the last rule that can be reached from here
	canSelect bool  // one of those rules selects
}

type op uint8

const (
	opFail      op = iota // instruction 0, so that an unset link leads nowhere
	opFork                // go on at both next and arg
	opBegin               // a relative glob starts here
	opByte                // take the byte lo
	opSlash               // take the "/" that ends a segment of the glob
	opLetter              // take a character in any of its cases; arg is a step of the decoder
	opClass               // the same, as a wildcard
	opDigit               // take a digit from lo to hi, and keep the number's remainder by arg
	opRemainder           // the number's remainder must be arg
	opDate                // take the digit at place arg of YYYYMMDDHH
	opStar                // take any bytes within a name
	opGlobstar            // if a segment starts here, go on at next with no segments, and at arg with some
	opSegments            // take any bytes, up to the end of a segment
	opGroup               // the edge of a group that lies within a segment
	opWideGroup           // the end of a group that holds "/"
	opNot                 // take the bytes, within a name, that the program at arg does not match
	opVeto                // the rest of the name must not start with what the program at arg matches
	opBehind              // a lookbehind must have reached the opMatch at arg or, if lo is 1, must not
	opOpen                // the capture markNames[arg] starts here
	opClose               // and ends here
	opMatch               // rule arg matches if the key ends here
	opEnd                 // the same, and if the glob named a folder its contents go on at next
	opContents            // rule arg matches whatever follows, apart from names hidden by NoDot
	opAnything            // rule arg matches whatever follows
)

// assignColumns groups the bytes that every instruction treats alike.
func (p *program) assignColumns() {
	var starts [257]bool
	separate := func(lo, hi byte) { starts[lo], starts[int(hi)+1] = true, true }
	separate(0, '/'-1)
	separate('/', '/')
	if p.noDot {
		separate('.', '.')
	}
	if p.needsCharacters { // see position
		separate(0x80, 0xBF)
		separate(0xE0, 0xEF)
		separate(0xF0, 0xF4)
	}
	digits := false
	for _, in := range p.insts {
		if in.op == opByte {
			separate(in.lo, in.lo)
		}
		digits = digits || in.op == opDigit || in.op == opDate
	}
	for digit := byte('0'); digits && digit <= '9'; digit++ {
		separate(digit, digit)
	}
	for _, step := range p.decoder.steps {
		for _, br := range step {
			separate(br.lo, br.hi)
		}
	}
	for b := range p.column {
		if starts[b] {
			p.firsts = append(p.firsts, byte(b))
		}
		p.column[b] = uint8(len(p.firsts) - 1)
	}
}
