package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
)

// parseTable returns the template in an entity's table or, if it has no
// placeholder, nil and the name itself.
func parseTable(table string) (*pattern.Template, string, error) {
	template, err := pattern.ParseTemplate(table)
	if err != nil || len(template.Names()) > 0 {
		return template, "", err
	}
	name, err := template.Expand(nil)
	return nil, name, err
}

// fillWith returns a template with the same text for every placeholder.
func fillWith(template *pattern.Template, text string) string {
	filled, _ := template.Expand(func(string) (string, error) { return text, nil })
	return filled
}

// checkTable checks an entity's table against its selection, and returns a name
// that it might have.
func checkTable(table string, selection *pattern.Pattern) (example string, err error) {
	template, name, err := parseTable(table)
	if template == nil || err != nil {
		return name, err
	}
	if _, after, _ := strings.Cut(fillWith(template, "\x00"), "\x00"); strings.Contains(after, ".") {
		return "", errors.New("a file's path cannot name a schema; write the schema out, and put placeholders after the dot, as in raw.{kind}")
	}
	return fillWith(template, "x"), template.Check(selection)
}

// MayFill reports whether a table is the entity's, or one that its template could name.
func (e Entity) MayFill(table string) bool {
	template, name, err := parseTable(e.Table)
	if template == nil || err != nil {
		return table == name
	}
	// A database leaves out its usual schema when it lists tables, and may fold case.
	shape := strings.ToLower(strings.NewReplacer(`"`, "", "`", "").Replace(fillWith(template, "\x00")))
	if table = strings.ToLower(table); !strings.Contains(table, ".") {
		if schema, bare, ok := strings.Cut(shape, "."); ok && (schema == "public" || schema == "main") {
			shape = bare
		}
	}
	texts := strings.Split(shape, "\x00")
	rest, ok := strings.CutPrefix(table, texts[0])
	return ok && !strings.Contains(rest, ".") && strings.HasSuffix(rest, texts[len(texts)-1])
}

// FillsTables reports whether the entity's table is a template, so that its files name their tables.
func (e Entity) FillsTables() bool {
	template, _, _ := parseTable(e.Table)
	return template != nil
}

// Tables returns the tables that the transfer delivers to, in order: those that it
// names, and those of the destination that its templates could. A folder is the table "".
func (t Transfer) Tables(ctx context.Context, opts Options) (tables []string, err error) {
	if t.anyEntity(Entity.FillsTables) {
		if tables, err = t.Destination.tables(ctx, opts); err != nil {
			return nil, err
		}
		tables = slices.DeleteFunc(tables, func(name string) bool {
			return !t.anyEntity(func(e Entity) bool { return e.FillsTables() && e.MayFill(name) })
		})
	}
	for _, e := range t.TransferEntity {
		if template, name, _ := parseTable(e.Table); template == nil {
			tables = append(tables, name)
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables), nil
}

// SafeName turns text from a path into lower-case letters and digits, with one
// underscore for each stretch of anything else between them.
func SafeName(text string) string {
	words := strings.FieldsFunc(norm.NFC.String(strings.ToLower(text)), func(r rune) bool {
		return r > 0xffff || !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) // MySQL's names end at U+FFFF
	})
	return strings.Join(words, "_")
}

// A misnamedError says why a file's path gives it no table. It fails that file alone.
type misnamedError struct{ error }

func (e misnamedError) Unwrap() error { return e.error }

func misnamedf(format string, args ...any) error {
	return misnamedError{remedy.Errorf(format, args...)}
}

// tableOf returns the table that a part's template gives a key, and the kind of the
// file: what the placeholders took before it was made safe. It returns the kind
// even with an error.
func (r *Run) tableOf(p *part, key string) (table, kind string, err error) {
	var values []string
	var unusable error
	table, err = p.template.Fill(p.whole, key, r.source.Below(key), func(name, value string) (string, error) {
		safe := SafeName(value)
		if values = append(values, value); safe == "" {
			unusable = fmt.Errorf("{%s} is %q, which has no letter or digit to name a table by; rename the file, or leave it out", name, value)
		}
		return safe, nil
	})
	if kind = fmt.Sprintf("%q", values); p.IgnoreCase {
		kind = strings.ToLower(kind)
	}
	kind = strings.Trim(kind, "[]")
	if err = errors.Join(err, unusable); err != nil {
		return "", kind, misnamedError{err}
	}
	bare := strings.ToLower(strings.Trim(table[strings.LastIndexByte(table, '.')+1:], "\"`"))
	if strings.HasPrefix(bare, "_sluice") || strings.HasSuffix(bare, "_superseded") || strings.HasSuffix(bare, "_rejects") {
		return "", kind, misnamedf("its table would be %s, and sluice keeps such names for its own; put other text at each end of %v, or load the file by an entry of its own",
			table, remedy.Option("table"))
	}
	return table, kind, nil
}
