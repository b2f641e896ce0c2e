package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/column"
)

// An avroEncoding is how a type's values are written.
type avroEncoding int

const (
	avroNull avroEncoding = iota
	avroBoolean
	avroLong
	avroFloat
	avroDouble
	avroBytes
	avroFixed
	avroEnum
	avroDuration
	avroRecord
	avroArray
	avroMap
	avroUnion
)

// An avroType is part of a schema. It may hold itself.
type avroType struct {
	encoding avroEncoding
	of       scalarType
	size     int
	symbols  [][]byte
	// parts are a record's fields, a union's branches, or the one type of an array's or a map's values.
	parts []*avroType
	// names are those of the fields, and labels the same in quotes and with a colon.
	names  []string
	labels [][]byte
}

func (t *avroType) isNested() bool { return t.encoding >= avroRecord }

// declared returns the type of a column of t. A union of several types has none,
// so it is inferred from the values, as in JSON.
func (t *avroType) declared() (declared column.Type) {
	switch {
	case t.encoding == avroUnion:
		for _, branch := range t.parts {
			if branch.encoding == avroNull {
				continue
			}
			if declared.Kind != column.Unknown && branch.declared() != declared {
				return column.Type{}
			}
			declared = branch.declared()
		}
		return declared
	case t.isNested():
		return column.Type{Kind: column.JSON}
	}
	return t.of.declared()
}

// An avroSchema is a parsed schema, and the columns that it gives.
type avroSchema struct {
	text   []byte
	types  []*avroType
	fields []typedField
}

// lastAvroSchema saves parsing, since a folder's files mostly have the same.
var lastAvroSchema atomic.Pointer[avroSchema]

// parseAvroSchema takes only what says how to read the values. Unlike a library,
// it has no quarrel with a name or a default that the writer let pass.
func parseAvroSchema(text []byte) (*avroSchema, error) {
	if last := lastAvroSchema.Load(); last != nil && bytes.Equal(last.text, text) {
		return last, nil
	}
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, fmt.Errorf("its schema is not JSON: %w", err)
	}
	root, err := avroNames{}.parse(tree, "", 0)
	if err != nil {
		return nil, err
	}
	s, spellings := &avroSchema{text: text, types: root.parts}, root.names
	if root.encoding != avroRecord {
		s.types, spellings = []*avroType{root}, []string{"value"}
	}
	if len(s.types) > maxColumns {
		return nil, errTooManyColumns
	}
	var names nameSet
	for i, t := range s.types {
		s.fields = append(s.fields, newTypedField(&names, i, spellings[i], t.declared()))
	}
	lastAvroSchema.Store(s)
	return s, nil
}

// avroNames are the named types that a schema has defined so far, by full name.
type avroNames map[string]*avroType

var errAvroSchema = errors.New("its schema is not Avro's")

func (n avroNames) parse(tree any, namespace string, depth int) (*avroType, error) {
	if depth > maxDepth {
		return nil, errSchemaTooDeep
	}
	switch tree := tree.(type) {
	case string:
		return n.named(tree, namespace)
	case map[string]any:
		return n.parseObject(tree, namespace, depth)
	case []any:
		union := &avroType{encoding: avroUnion}
		for _, branch := range tree {
			t, err := n.parse(branch, namespace, depth+1)
			if err != nil {
				return nil, err
			}
			union.parts = append(union.parts, t)
		}
		if slices.ContainsFunc(union.parts, func(t *avroType) bool { return t.encoding == avroUnion }) {
			return nil, errAvroSchema
		}
		return union, nil
	}
	return nil, errAvroSchema
}

func avroPrimitive(name string) *avroType {
	switch name {
	case "null":
		return &avroType{}
	case "boolean":
		return &avroType{encoding: avroBoolean, of: scalarType{kind: booleanScalar}}
	case "int", "long":
		return &avroType{encoding: avroLong, of: scalarType{kind: integerScalar}}
	case "float":
		return &avroType{encoding: avroFloat, of: scalarType{kind: floatScalar, bits: 32}}
	case "double":
		return &avroType{encoding: avroDouble, of: scalarType{kind: floatScalar}}
	case "bytes":
		return &avroType{encoding: avroBytes, of: scalarType{kind: bytesScalar}}
	case "string":
		return &avroType{encoding: avroBytes, of: scalarType{kind: textScalar}}
	}
	return nil
}

func (n avroNames) named(name, namespace string) (*avroType, error) {
	for _, t := range [...]*avroType{avroPrimitive(name), n[namespace+"."+name], n[name], n["."+name]} {
		if t != nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("its schema does not define %.60q", name)
}

// define enters a named type, and returns the namespace inside it.
func (n avroNames) define(t *avroType, object map[string]any, namespace string) string {
	name, _ := object["name"].(string)
	if given, ok := object["namespace"].(string); ok {
		namespace = given
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	n[namespace+"."+name] = t
	return namespace
}

func (n avroNames) parseObject(object map[string]any, namespace string, depth int) (t *avroType, err error) {
	name, _ := object["type"].(string)
	switch name {
	case "record", "error":
		t = &avroType{encoding: avroRecord}
		return t, n.parseFields(t, object["fields"], n.define(t, object, namespace), depth)
	case "array", "map":
		t = &avroType{encoding: avroArray}
		values := object["items"]
		if name == "map" {
			t.encoding, values = avroMap, object["values"]
		}
		part, err := n.parse(values, namespace, depth+1)
		t.parts = []*avroType{part}
		return t, err
	case "enum":
		t = &avroType{encoding: avroEnum, of: scalarType{kind: textScalar}}
		symbols, _ := object["symbols"].([]any)
		for _, symbol := range symbols {
			t.symbols = append(t.symbols, fmt.Append(nil, symbol))
		}
		n.define(t, object, namespace)
		return t, nil
	case "fixed":
		t = &avroType{encoding: avroFixed, of: scalarType{kind: bytesScalar}, size: avroCount(object["size"])}
		if n.define(t, object, namespace); t.size < 0 {
			return nil, errAvroSchema
		}
	default:
		if t = avroPrimitive(name); t == nil {
			return n.parse(object["type"], namespace, depth+1)
		}
	}
	t.annotate(name, object)
	return t, nil
}

func (n avroNames) parseFields(record *avroType, tree any, namespace string, depth int) error {
	fields, ok := tree.([]any)
	if !ok {
		return errAvroSchema
	}
	for _, field := range fields {
		field, _ := field.(map[string]any)
		name, _ := field["name"].(string)
		t, err := n.parse(field["type"], namespace, depth+1)
		if err != nil {
			return err
		}
		label, _ := appendQuoted(nil, []byte(name)) // JSON gives only valid text
		record.parts, record.names, record.labels = append(record.parts, t), append(record.names, name), append(record.labels, append(label, ':'))
	}
	return nil
}

// avroCount returns a whole number of a schema, or -1. Some writers put it in quotes.
func avroCount(value any) int {
	if text, ok := value.(string); ok && json.Unmarshal([]byte(text), &value) != nil {
		return -1
	}
	if n, ok := value.(float64); ok && 0 <= n && n <= maxBlock && n == float64(int(n)) {
		return int(n)
	}
	return -1
}

// annotate applies a logical type. One that is unknown, or does not suit its base, is ignored, as the specification asks.
func (t *avroType) annotate(base string, object map[string]any) {
	logical, _ := object["logicalType"].(string)
	logical, local := strings.CutPrefix(logical, "local-")
	family, unit, _ := strings.Cut(logical, "-")
	digits := 3 * (1 + slices.Index([]string{"millis", "micros", "nanos"}, unit))
	switch {
	case family == "timestamp" && digits > 0 && base == "long":
		t.of = scalarType{kind: timestampScalar, digits: digits, zoned: !local}
	case local:
	case logical == "time-millis" && base == "int", logical == "time-micros" && base == "long":
		t.of = scalarType{kind: timeScalar, digits: digits}
	case logical == "date" && base == "int":
		t.of.kind = dateScalar
	case logical == "uuid" && t.size == 16:
		t.of.kind = uuidScalar
	case logical == "duration" && t.size == 12:
		t.encoding, t.of.kind = avroDuration, textScalar
	case logical == "decimal" && (base == "bytes" || base == "fixed"):
		precision, scale := avroCount(object["precision"]), 0
		if object["scale"] != nil {
			scale = avroCount(object["scale"])
		}
		if 0 < precision && 0 <= scale && scale <= precision {
			t.of = scalarType{kind: decimalScalar, precision: precision, scale: scale}
		}
	}
}
