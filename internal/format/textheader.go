package format

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

// An opener is a row of new words after a blank row. It may be the header of a
// second table. Where there are no numbers to tell, its spelling must.
type opener struct {
	textRow
	values [][]byte
	// score weighs the signs that it is a header, and enough is the score that settles it.
	score, enough int
}

// A style is a set of ways in which values are spelled.
type style uint8

const (
	coded style = 1 << iota // as names seldom are: with a digit or @, or at length
	lowerCase
	upperCase
	mixedCase
	endsInName // as in Order Status
	anyCase    = lowerCase | upperCase | mixedCase
)

// maxNameLength is longer than nearly any name of a column.
const maxNameLength = 48

func styleOf(value []byte) (s style) {
	if len(value) > maxNameLength || bytes.ContainsAny(value, "0123456789@") || bytes.Contains(value, []byte("://")) {
		return coded
	}
	switch lower, upper := bytes.ContainsFunc(value, unicode.IsLower), bytes.ContainsFunc(value, unicode.IsUpper); {
	case lower == upper:
		s = mixedCase
	case lower:
		s = lowerCase
	default:
		s = upperCase
	}
	if isUsualName(lastWord(value)) {
		s |= endsInName
	}
	return s
}

// lastWord returns the end of a name such as unit_price or OrderDate.
func lastWord(name []byte) []byte {
	start, afterLower := 0, false
	for i, r := range string(name) {
		if !unicode.IsLetter(r) {
			start = min(i+utf8.RuneLen(r), len(name))
		} else if afterLower && unicode.IsUpper(r) {
			start = i
		}
		afterLower = unicode.IsLower(r)
	}
	return name[start:]
}

// isUsualName reports whether a word often names a column of text, and is seldom a value.
func isUsualName(word []byte) bool {
	switch string(bytes.ToLower(word)) {
	case "abbreviation", "account", "action", "address", "answer", "area", "assignee", "attribute", "author", "branch", "brand", "capital",
		"category", "city", "class", "client", "code", "color", "colour", "column", "comment", "comments", "company", "contact", "country",
		"county", "currency", "customer", "definition", "department", "dept", "description", "destination", "details", "district", "division",
		"email", "employee", "field", "firstname", "gender", "genre", "group", "id", "item", "key", "kind", "label", "language", "lastname",
		"level", "location", "meaning", "model", "name", "note", "notes", "office", "owner", "person", "phone", "position", "priority",
		"product", "project", "province", "question", "reason", "reference", "region", "remarks", "result", "role", "segment", "site", "size",
		"sku", "source", "state", "status", "store", "subject", "supplier", "surname", "tag", "task", "team", "term", "title", "town", "type",
		"unit", "url", "user", "username", "value", "vendor", "warehouse", "website",
		"abteilung", "artikel", "beschreibung", "bezeichnung", "farbe", "kategorie", "kunde", "land", "ort", "produkt", "stadt", "vorname",
		"adresse", "catégorie", "libellé", "nom", "pays", "prénom", "produit", "ville",
		"apellido", "categoría", "ciudad", "cliente", "código", "descripción", "estado", "nombre", "país", "producto", "tipo":
		return true
	}
	return false
}

// newOpener returns nil unless the last row of b, which follows a blank one, has only
// words that are new: not repeated in the row, nor in their column just above.
func (g *grid) newOpener(b *column.Batch, row textRow) *opener {
	if row.filled() < 2 || slices.ContainsFunc(row.cells, func(c []byte) bool { return len(c) > 0 && !g.isWord(c) }) {
		return nil
	}
	last := b.Rows() - 1
	for i := range b.Columns {
		value := row.cell(i)
		repeats := func(c column.Cell) bool { return bytes.Equal(b.Bytes(c), value) }
		if len(value) > 0 && (i > 0 && bytes.Equal(value, row.cell(i-1)) || slices.ContainsFunc(b.Columns[i].Cells[max(last-sampleRows, 0):last], repeats)) {
			return nil
		}
	}
	o := &opener{textRow: textRow{text: bytes.Clone(row.text), line: row.line}, enough: min(row.filled(), 4)}
	if g.doubted > 0 { // it has a title
		o.score++
	}
	var header style
	for _, name := range g.spellings {
		header |= styleOf([]byte(name))
	}
	for i, above := range g.above.columns {
		if o.values = append(o.values, bytes.Clone(row.cell(i))); len(row.cell(i)) > 0 {
			o.score += nameScore(row.cell(i), header, above.styles, g.above.rows-above.blanks)
		}
	}
	return o
}

// nameScore is positive if a value is more like a header's names than like the n
// values above it, and negative if it is less.
func nameScore(value []byte, header, above style, n int) (score int) {
	own := styleOf(value)
	switch {
	case own == coded:
		if above&coded != 0 {
			return -2
		}
		return 0
	case above == coded:
		score = min(n, 2)
	case own&anyCase&header != 0 && own&anyCase&above == 0:
		score = 1
	case own&anyCase&header == 0 && own&anyCase&above != 0 && header != 0:
		score = -1
	}
	switch word := lastWord(value); {
	case own&^above&endsInName == 0:
	case len(word) == len(value) || bytes.Contains(value, []byte("_")):
		score += 2
	case !isOneOf(word, "city", "town", "county", "district", "state", "province", "region", "company", "group", "team", "office", "store"):
		score++ // those end proper names too, as in Kansas City
	}
	return score
}

// opensTable reports whether a row shows that the opener before it was a header.
func (g *grid) opensTable(row textRow) bool {
	score, repeats := g.opener.score, false
	for i, above := range g.above.columns {
		value, name := row.cell(i), g.opener.values[i]
		if above.words > 0 && above.figures == 0 && isTyped(value) {
			return true
		}
		if len(name) == 0 || g.isPlaceholder(value) {
			continue
		}
		if repeats = repeats || bytes.Equal(value, name); styleOf(value)&^(above.styles|styleOf(name)) == coded {
			score++
		}
	}
	return !repeats && score >= g.opener.enough
}

func (g *grid) secondTableAtOpener() error {
	return atLine(g.opener.line, g.secondTable(g.opener.textRow).Err())
}
