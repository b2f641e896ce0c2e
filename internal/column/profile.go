package column

// A trait is something about a value that bears on its column's type. Profiles
// are stored with their traits by position, so new ones go at the end.
type trait int

const (
	isWord   trait = iota // fits no type but text
	isString              // the file itself says that it is text
	isBoolean
	isNested
	isBinary

	isNumber
	isDecorated
	isFractional // cannot be an Integer
	hasExponent
	defeatsFloat
	isFloat32
	isFloat64
	needsPoint
	needsComma
	suggestsPoint // reads with either mark, as 1.234 does, but a point is usual
	eitherMark

	isMoment
	isNumericMoment // a date by the user's pattern that is also a number: 20260131
	hasClock
	hasZone
	lacksZone
	needsDayFirst
	needsMonthFirst
	eitherOrder

	showsPoint // has the mark that its file shows, so other files have no bearing on it
	showsComma
	hasUnit // a number with a currency or percent sign

	traitCount
)

// A Profile sums up the values of a column. It does not depend on their order,
// nor on how often they are added. The zero Profile has seen no value.
type Profile struct {
	// Examples has the least value with each trait, or "".
	Examples [traitCount]string `json:"examples"`
	// WithPoint and WithComma are the sizes of the numbers under each mark.
	WithPoint digits `json:"withPoint,omitzero"`
	WithComma digits `json:"withComma,omitzero"`
	// Room is the most whole digits that a file's own number type has.
	Room int      `json:"room,omitempty"`
	Told Notation `json:"told,omitzero"`
	// Unit is the least currency or percent sign among the values.
	Unit string `json:"unit,omitempty"`
}

// Merge adds the values that other has seen.
func (p *Profile) Merge(other Profile) {
	for t, example := range other.Examples {
		if example != "" && (p.Examples[t] == "" || example < p.Examples[t]) {
			p.Examples[t] = example
		}
	}
	p.WithPoint, p.WithComma = p.WithPoint.atLeast(other.WithPoint), p.WithComma.atLeast(other.WithComma)
	p.Room = max(p.Room, other.Room)
	p.Told = Notation{Dates: max(p.Told.Dates, other.Told.Dates), Mark: max(p.Told.Mark, other.Told.Mark)}
	p.Unit = leastUnit(p.Unit, other.Unit)
}

// Add adds the values of c.
func (p *Profile) Add(c *Column) {
	o := observer{column: c}
	o.Told = c.Told
	o.declare(c.Declared)
	kind := c.Declared.Kind
	for _, cell := range c.Cells {
		text := trimSpace(c.batch.Bytes(cell))
		// A value that breaks its declared type is a misfit, not a reason for text.
		switch {
		case len(text) == 0:
		case kind == Unknown:
			o.value(text, cell.Class)
		case kind == Decimal || kind == Float:
			o.number(o.withoutUnit(text), cell.Class)
		case kind == Integer:
			o.withoutUnit(text)
		case kind.isMoment():
			o.moment(text)
		case kind == Text:
			o.quotedNumber(o.withoutUnit(text))
		}
	}
	if c.Typed != nil && kind == Text {
		for row := range c.Len() {
			o.quotedNumber(o.withoutUnit(trimSpace(c.Typed.Text(row))))
		}
	}
	for t, example := range o.examples {
		o.Examples[t] = string(example)
	}
	p.Merge(o.Profile)
}

func (p *Profile) has(t trait) bool { return p.Examples[t] != "" }

// example returns a value with the first of these traits that was seen, or "".
func (p *Profile) example(traits ...trait) string {
	for _, t := range traits {
		if p.has(t) {
			return p.Examples[t]
		}
	}
	return ""
}
