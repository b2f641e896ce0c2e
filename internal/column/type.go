// Package column gives types to the values of files without losing anything.
//
// A reader fills a [Batch] with columns of text. [Column.Convert] turns one into
// a [Vector] of a [Target]'s type and lists the rows that do not fit. Only then
// is it worth adding the column to a [Profile], from which [Target.Adapt] finds
// a target that holds every value.
package column

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Kind is a family of types.
type Kind uint8

// The kinds of column.
const (
	Unknown Kind = iota // no value has been seen yet
	Boolean
	Integer
	Decimal
	Float
	Date
	Timestamp   // a reading of a clock, in no zone
	TimestampTZ // an instant
	Text
	JSON
	Binary
)

var kindNames = [...]string{"unknown", "boolean", "integer", "decimal", "float", "date", "timestamp", "timestamptz", "text", "json", "binary"}

func (k Kind) String() string { return kindNames[k] }

// MarshalText stores a kind by its name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (k *Kind) UnmarshalText(name []byte) error {
	i := slices.Index(kindNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("the column type %q is from a newer version of sluice", name)
	}
	*k = Kind(i)
	return nil
}

// IsExact reports whether k is a number that is not a float.
func (k Kind) IsExact() bool { return k == Integer || k == Decimal }

func (k Kind) isNumber() bool { return k.IsExact() || k == Float }
func (k Kind) isMoment() bool { return k == Date || k == Timestamp || k == TimestampTZ }

const (
	// MaxPrecision is the most digits of a decimal, which is what 128 bits hold.
	MaxPrecision = 38
	// shortPrecision is what 64 bits hold. Databases are faster within it.
	shortPrecision = 18
	// integerDigits is the length of the largest Integer.
	integerDigits = shortPrecision + 1
	// defaultScale is the scale of a decimal that was named without one.
	defaultScale = 9
)

// A Type says which values a column can hold.
type Type struct {
	Kind Kind `json:"kind"`
	// Bits is the size of an Integer or a Float. Zero means 64.
	Bits     int  `json:"bits,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	// Precision is the number of digits in a Decimal, Scale of them after the mark.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Length is the most characters in a Text. Zero means any number.
	Length int `json:"length,omitempty"`
}

// String spells the type as [ParseType] reads it.
func (t Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Integer && t.Unsigned:
		return fmt.Sprintf("uint%d", t.bits())
	case t.Kind == Integer && t.bits() == 8:
		return "tinyint" // to PostgreSQL, int8 means eight bytes
	case t.Kind == Integer && t.bits() < 64:
		return fmt.Sprintf("int%d", t.Bits)
	case t.Kind == Float && t.bits() < 64:
		return "real"
	case t.Kind == Text && t.Length > 0:
		return fmt.Sprintf("text(%d)", t.Length)
	}
	return t.Kind.String()
}

func (t Type) bits() int {
	if t.Bits == 0 {
		return 64
	}
	return t.Bits
}

// ParseType reads the TYPE of --type col=TYPE, by sluice's name or a usual SQL
// one. A plain integer has 64 bits.
func ParseType(text string) (Type, error) {
	name, list, sized := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "(")
	t, ok := typeNamed(strings.TrimSpace(name))
	if !ok {
		return Type{}, fmt.Errorf("%q is not a type; use text, integer, decimal(18,2), float, boolean, date, timestamp, timestamptz or json", text)
	}
	if !sized {
		return t, nil
	}
	list, closed := strings.CutSuffix(list, ")")
	first, second, paired := strings.Cut(list, ",")
	size, err := strconv.Atoi(strings.TrimSpace(first))
	scale := 0
	if paired && err == nil {
		scale, err = strconv.Atoi(strings.TrimSpace(second))
	}
	valid := closed && err == nil && size > 0
	switch {
	case valid && t.Kind == Decimal && size <= MaxPrecision && 0 <= scale && scale <= size:
		t.Precision, t.Scale = size, scale
	case valid && t.Kind == Text && !paired:
		t.Length = size
	default:
		return Type{}, fmt.Errorf("%q has no valid size; write text(LENGTH), or decimal(DIGITS,PLACES) with at most %d digits", text, MaxPrecision)
	}
	return t, nil
}

func typeNamed(name string) (Type, bool) {
	switch name {
	case "boolean", "bool":
		return Type{Kind: Boolean}, true
	case "integer", "int", "bigint", "int64", "int8":
		return Type{Kind: Integer}, true
	case "int32", "int4":
		return Type{Kind: Integer, Bits: 32}, true
	case "smallint", "int16", "int2":
		return Type{Kind: Integer, Bits: 16}, true
	case "tinyint":
		return Type{Kind: Integer, Bits: 8}, true
	case "uint8", "uint16", "uint32":
		bits, _ := strconv.Atoi(name[len("uint"):])
		return Type{Kind: Integer, Bits: bits, Unsigned: true}, true
	case "decimal", "numeric":
		return Type{Kind: Decimal, Precision: MaxPrecision, Scale: defaultScale}, true
	case "float", "double", "double precision", "float8":
		return Type{Kind: Float}, true
	case "real", "float4":
		return Type{Kind: Float, Bits: 32}, true
	case "date":
		return Type{Kind: Date}, true
	case "timestamp", "datetime", "timestamp without time zone":
		return Type{Kind: Timestamp}, true
	case "timestamptz", "timestamp with time zone":
		return Type{Kind: TimestampTZ}, true
	case "text", "string", "varchar", "char", "character", "character varying":
		return Type{Kind: Text}, true
	case "json", "jsonb":
		return Type{Kind: JSON}, true
	case "binary", "blob", "bytea":
		return Type{Kind: Binary}, true
	}
	return Type{}, false
}

// decimalFor returns the decimal type for numbers of this size.
func decimalFor(size digits) Type {
	t := Type{Kind: Decimal, Precision: MaxPrecision, Scale: size.Scale}
	if size.Whole+size.Scale <= shortPrecision {
		t.Precision = shortPrecision
	}
	return t
}

// WholeDigits returns how many digits an exact type has before the mark.
func (t Type) WholeDigits() int {
	if t.Kind == Decimal {
		return t.Precision - t.Scale
	}
	return integerDigits
}
