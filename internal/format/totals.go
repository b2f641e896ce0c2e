package format

import (
	"bytes"
	"math"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

// A label says how surely the first value of a row announces totals.
type label uint8

const (
	noLabel     label = iota
	phraseLabel       // Total Expenses or North Total, but also Total Wine
	bareLabel         // Total, which is also a firm
	sureLabel         // Grand Total, Subtotal, or Total: Account
)

func totalsLabel(text []byte) label {
	label, _ := cutTotalsLabel(text)
	return label
}

// cutTotalsLabel also returns the length of the words for totals that text starts with.
func cutTotalsLabel(text []byte) (label, int) {
	if len(text) < len("sum") {
		return noLabel, 0
	}
	var words []string
	switch [3]byte{text[0] | 0x20, text[1] | 0x20, text[2] | 0x20} {
	case [3]byte{'t', 'o', 't'}, [3]byte{'s', 'u', 'm'}, [3]byte{'g', 'e', 's'}:
		words = []string{"total", "totals", "totaal", "totale", "sum", "summe", "gesamt"}
	case [3]byte{'s', 'u', 'b'}, [3]byte{'g', 'r', 'a'}:
		words = []string{"grand total", "grand totals", "subtotal", "subtotals", "sub-total", "sub total"}
	}
	for _, word := range words {
		if !hasPrefixFold(text, word) {
			continue
		}
		switch next, _ := utf8.DecodeRune(text[len(word):]); {
		case unicode.IsLetter(next) || unicode.IsDigit(next) || next == '_':
		case next == ':' || len(word) > len("gesamt"):
			return sureLabel, len(word)
		case len(text) == len(word):
			return bareLabel, len(word)
		default:
			return phraseLabel, len(word)
		}
	}
	if n := len(text) - len(" total"); n > 0 && text[n] == ' ' && hasPrefixFold(text[n:], " total") {
		return phraseLabel, 0
	}
	return noLabel, 0
}

// maxLikeTotals is how many rows of data may be labelled like totals before such
// labels count as usual. It keeps the adding up from growing with their square.
const maxLikeTotals = 8

func (g *grid) countLabel(label label) {
	g.likeTotals++
	g.byLabel[label]++
}

// judgeTotals returns the role of a row with a label of totals. The label alone
// is seldom enough: the row must add up those above, or be unlike them.
func (g *grid) judgeTotals(b *column.Batch, row textRow, label label) role {
	_, at := row.first()
	if label == sureLabel && g.byLabel[label] == 0 && g.minCells > 1 || g.above.holdsFigures(at) {
		return totalsRow
	}
	figures, unlike := 0, false
	for i, t := range g.above.columns {
		value := row.cell(i)
		if _, isAmount := column.Amount(value, ""); isAmount {
			figures++
		} else if i != at && !g.isPlaceholder(value) {
			return dataRow
		}
		unlike = unlike || len(value) == 0 && t.blanks == 0
	}
	var equal, exceeded, matches int
	if g.byLabel[label] < maxLikeTotals && (g.doubted < maxLikeTotals || g.hasTotals) {
		equal, exceeded, matches = g.addsUp(b, row)
	}
	// The rest of a long table has been handed on, so the sum can only be bounded.
	sums := equal > 1 && (label > phraseLabel || 2*matches >= figures) || g.added > 0 && exceeded >= sampleRows && g.byLabel[label] == 0
	switch {
	case figures > 0 && (sums || g.hasTotals && (equal > 0 || label > phraseLabel) || unlike && label > phraseLabel && g.byLabel[label] == 0):
		return totalsRow
	case label == phraseLabel:
		if unlike && exceeded > 1 && g.likeTotals == 0 {
			return totalsIfLast
		}
		return dataRow
	case !unlike && (figures == 0 || label == sureLabel && equal == 0):
		return dataRow
	}
	return totalsIfLast // even if it adds nothing up, as averages and rounded sums do not
}

// addsUp compares the numbers of a row with the sums above them in b: those of all
// rows, and those since the last break. It returns the most values whose sum a
// number equals to a cent, the most whose sum one exceeds, and how many numbers are sums.
func (g *grid) addsUp(b *column.Batch, row textRow) (equal, exceeded, matches int) {
	top := 0
	if g.sumChecks++; g.sumChecks > 4*maxLikeTotals {
		top = g.section // these are subtotals
	}
	for i := range b.Columns {
		matched := false
		for _, mark := range []column.Mark{column.Point, column.Comma} {
			total, ok := column.Amount(row.cell(i), mark)
			if !ok || total == 0 {
				continue
			}
			sum, n := 0.0, 0
			for above := b.Rows() - 1; above >= top; above-- {
				if value, ok := column.Amount(bytes.TrimSpace(b.Bytes(b.Columns[i].Cells[above])), mark); ok && value != 0 {
					sum, n = sum+value, n+1
				}
				if (above == g.section || above == 0) && math.Abs(total-sum) < 0.015 {
					equal, matched = max(equal, n), true
				}
			}
			if 0 < sum && sum < total {
				exceeded = max(exceeded, n)
			}
		}
		if matched {
			matches++
		}
	}
	return equal, exceeded, matches
}
