package format

import (
	"regexp"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

func (s *settings) parseLinePattern() (err error) {
	if s.LinePattern == "" {
		return nil
	}
	if s.kind != "" && s.kind != linesKind {
		return invalid.Fieldf("linePattern", "splits plain lines, but the format is %s; leave one of them out", s.kind)
	}
	s.kind = linesKind
	if s.linePattern, err = regexp.Compile(s.LinePattern); err != nil {
		return invalid.Under("linePattern", err)
	}
	if names, _ := patternColumns(s.linePattern); len(names) == 0 {
		return invalid.Fieldf("linePattern", `has no named group, so it gives no column; write one as (?P<level>\w+)`)
	}
	return nil
}

// patternColumns returns the columns of a pattern, and the groups of each.
// Groups of one name, as in the branches of an alternation, share a column.
func patternColumns(pattern *regexp.Regexp) (names []string, groups [][]int) {
	index := map[string]int{}
	for group, name := range pattern.SubexpNames() {
		if name == "" {
			continue
		}
		at, ok := index[column.Key(name)]
		if !ok {
			at, index[column.Key(name)] = len(names), len(names)
			names, groups = append(names, name), append(groups, nil)
		}
		groups[at] = append(groups[at], group)
	}
	return names, groups
}

// patternLines makes a row of each line, and a column of each named group.
type patternLines struct {
	*text
	names  []string
	groups [][]int
}

func newPatternLines(t *text) *patternLines {
	p := &patternLines{text: t}
	p.names, p.groups = patternColumns(t.linePattern)
	return p
}

func (p *patternLines) fill(b *column.Batch) error {
	return p.scanLines(b, func() {
		for _, name := range p.names {
			b.AddColumn(name)
		}
	}, func(record column.Cell) {
		match := p.linePattern.FindSubmatchIndex(b.Bytes(record))
		if match == nil {
			addBadRowf(b, p.line, record, "the line does not match %v; correct the pattern", remedy.Option("linePattern"))
			return
		}
		for i, groups := range p.groups {
			var value column.Cell
			for _, group := range groups {
				if start, end := match[2*group], match[2*group+1]; start < end && value.Class == column.Null {
					value = cell(int(record.Start)+start, int(record.Start)+end)
				}
			}
			b.Columns[i].Cells = append(b.Columns[i].Cells, value)
		}
		addRow(b, p.line, record)
	})
}
