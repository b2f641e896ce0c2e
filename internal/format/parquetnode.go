package format

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"example.com/sluice/internal/column"
)

type parquetShape int

const (
	leafShape parquetShape = iota
	structShape
	listShape
	mapShape
)

// A parquetNode is a column, or a part of a nested one.
type parquetNode struct {
	shape parquetShape
	// label is its name in quotes and a colon, if it is a field of a struct.
	label []byte
	// levels are those at which it is not null, and entries those at which a list or a map has another.
	levels, entries parquetLevels
	children        []*parquetNode
	// leaves are all those below it. The first tells what there is in a row.
	leaves []*parquetLeaf
}

// node reads part of the schema by the rules of LogicalTypes.md, those for old writers included.
func (p *parquetRows) node(n schema.Node, above parquetLevels) *parquetNode {
	switch n.RepetitionType() {
	case parquet.Repetitions.Optional:
		above.definition++
	case parquet.Repetitions.Repeated: // outside a list, it is one
		return newParquetGroup(listShape, above, p.content(n, above.repeated()))
	}
	return p.content(n, above)
}

func (l parquetLevels) repeated() parquetLevels {
	return parquetLevels{l.definition + 1, l.repetition + 1}
}

func newParquetGroup(shape parquetShape, levels parquetLevels, children ...*parquetNode) *parquetNode {
	group := &parquetNode{shape: shape, levels: levels, entries: levels.repeated(), children: children}
	for _, child := range children {
		group.leaves = append(group.leaves, child.leaves...)
	}
	return group
}

// content is node, once its repetition has been counted.
func (p *parquetRows) content(n schema.Node, levels parquetLevels) *parquetNode {
	group, ok := n.(*schema.GroupNode)
	if !ok {
		leaf := newParquetLeaf(n.(*schema.PrimitiveNode), levels)
		p.leaves = append(p.leaves, leaf)
		return &parquetNode{levels: levels, leaves: []*parquetLeaf{leaf}}
	}
	isList := group.LogicalType().Equals(schema.ListLogicalType{})
	isMap := group.LogicalType().Equals(schema.MapLogicalType{})
	if !isList && !isMap || group.NumFields() != 1 || group.Field(0).RepetitionType() != parquet.Repetitions.Repeated {
		return p.structOf(group, levels)
	}
	entry, ok := group.Field(0).(*schema.GroupNode)
	inside := levels.repeated()
	switch {
	case ok && isMap && entry.NumFields() == 2:
		return newParquetGroup(mapShape, levels, p.node(entry.Field(0), inside), p.node(entry.Field(1), inside))
	case ok && entry.NumFields() == 1 && entry.Field(0).RepetitionType() != parquet.Repetitions.Repeated &&
		entry.Name() != "array" && entry.Name() != group.Name()+"_tuple":
		return newParquetGroup(listShape, levels, p.node(entry.Field(0), inside))
	}
	return newParquetGroup(listShape, levels, p.content(group.Field(0), inside))
}

func (p *parquetRows) structOf(group *schema.GroupNode, levels parquetLevels) *parquetNode {
	fields := make([]*parquetNode, group.NumFields())
	for i := range fields {
		fields[i] = p.node(group.Field(i), levels)
		label, _ := appendQuoted(nil, []byte(strings.ToValidUTF8(group.Field(i).Name(), "\uFFFD"))) // which is valid now
		fields[i].label = append(label, ':')
	}
	return newParquetGroup(structShape, levels, fields...)
}

// fill adds rows of a column, and a nested one as JSON.
func (n *parquetNode) fill(b *column.Batch, c *column.Column, rows int) (err error) {
	if n.shape == leafShape {
		return n.leaves[0].fill(b, c, rows)
	}
	for range rows {
		for _, leaf := range n.leaves {
			if err := leaf.need(); err != nil {
				return err
			}
			if leaf.levels.repetition > 0 && leaf.repetitions[leaf.at] != 0 {
				return errors.New("its parts differ in where a row ends")
			}
		}
		start := len(b.Data)
		if b.Data, err = n.appendJSON(b.Data); err != nil {
			return err
		}
		if string(b.Data[start:]) == "null" {
			b.Data = b.Data[:start]
			addNull(c)
		} else if err := addCell(b, c, start, column.Nested); err != nil {
			return err
		}
	}
	return nil
}

// appendJSON puts the node's next value together.
func (n *parquetNode) appendJSON(dst []byte) (_ []byte, err error) {
	if len(n.leaves) == 0 { // a group without fields stores nothing
		return append(dst, "null"...), nil
	}
	first := n.leaves[0]
	if err := first.need(); err != nil {
		return dst, err
	}
	definition := first.definitions[first.at]
	switch {
	case definition < n.levels.definition:
		return append(dst, "null"...), n.skip()
	case n.shape == leafShape:
		return first.of.appendJSON(dst, first.take())
	case n.shape == structShape:
		dst = append(dst, '{')
		for _, field := range n.children {
			if dst, err = field.appendJSON(append(dst, field.label...)); err != nil {
				return dst, err
			}
			dst = append(dst, ',')
		}
		return closeJSON(dst, '}'), nil
	}
	brackets := "[]"
	if n.shape == mapShape {
		brackets = "{}"
	}
	if definition < n.entries.definition {
		return append(dst, brackets...), n.skip()
	}
	dst, err = n.appendEntries(append(dst, brackets[0]))
	return closeJSON(dst, brackets[1]), err
}

func (n *parquetNode) appendEntries(dst []byte) (_ []byte, err error) {
	for first := n.leaves[0]; len(dst) <= maxBlock; {
		if n.shape == mapShape {
			if dst, err = n.children[0].appendKey(dst); err != nil {
				return dst, err
			}
		}
		if dst, err = n.children[len(n.children)-1].appendJSON(dst); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
		if more, err := first.more(); !more || first.repetitions[first.at] < n.entries.repetition {
			return dst, err
		}
	}
	return dst, errBlockTooLarge
}

// appendKey spells a map's key as a JSON name. Bytes count as text if they are, as Impala means them to.
func (n *parquetNode) appendKey(dst []byte) (_ []byte, err error) {
	start := len(dst)
	if n.shape == leafShape && n.leaves[0].of.kind == bytesScalar {
		leaf := n.leaves[0]
		if leaf.need() == nil && leaf.definitions[leaf.at] >= n.levels.definition {
			key := leaf.take()
			if dst, err = appendQuoted(dst, key.bytes); err != nil {
				dst, err = leaf.of.appendJSON(dst, key)
			}
			return append(dst, ':'), err
		}
	}
	if dst, err = n.appendJSON(dst); err == nil && dst[start] != '"' {
		dst, err = appendQuoted(dst[:start], slices.Clone(dst[start:]))
	}
	return append(dst, ':'), err
}

// skip passes the one entry that each leaf has for a null or an empty list.
func (n *parquetNode) skip() error {
	for _, leaf := range n.leaves {
		if err := leaf.need(); err != nil {
			return err
		}
		if leaf.definitions[leaf.at] >= leaf.levels.definition {
			return errors.New("its parts differ in what is null")
		}
		leaf.at++
	}
	return nil
}
