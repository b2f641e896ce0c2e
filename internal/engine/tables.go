package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

const (
	// maxTables stops a capture that takes a serial number from making a table of each file.
	maxTables = 1000
	// ownerSearch is how many entries are read to find which kind of file a table has.
	ownerSearch = 1000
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

// targetFor returns the target of one of a part's keys, and opens it if need be.
func (r *Run) targetFor(ctx context.Context, p *part, key string) (*target, error) {
	if p.template == nil {
		return p.target, nil
	}
	table, kind, err := r.tableOf(p, key)
	if err != nil {
		return nil, err
	}
	t, err := r.open(ctx, p.Entity, table)
	if mistake, ok := errors.AsType[*invalid.Field](err); ok && mistake.Path == "table" {
		return nil, misnamedf("its table would be %s: %v", table, remedy.Message{Text: mistake.Problem, Remedies: mistake.Named})
	} else if err != nil {
		return nil, err
	}
	if t.named != p.Table {
		return nil, misnamedf("its table would be %s, which the entry with the table %q loads; leave the file out of one of the two", table, t.named)
	}
	owner, err := r.ownerOf(ctx, p, t, kind)
	if err == nil && owner != kind {
		return nil, misnamedf("%s and %s would both get the table %s, so only %[2]s is loaded; rename the file, or load it by an entry of its own", kind, owner, table)
	}
	return t, err
}

// ownerOf returns the kind of file that a table takes: that which it has already,
// or else the first to ask.
func (r *Run) ownerOf(ctx context.Context, p *part, t *target, asking string) (string, error) {
	r.opening.Lock()
	defer r.opening.Unlock()
	if t.kind != "" {
		return t.kind, nil
	}
	root, read := r.source.Store.ID(""), 0
	for entry, err := range t.Entries(ctx, ledger.Query{Prefix: root + r.source.path}) {
		if err != nil {
			return "", fmt.Errorf("read the ledger: %w", err)
		}
		if key := strings.TrimPrefix(entry.ID, root); entry.Holds() && p.whole.Match(key) {
			if table, kind, err := r.tableOf(p, key); err == nil && table == t.table {
				asking = kind
				break
			}
		}
		if read++; read == ownerSearch {
			break
		}
	}
	t.kind = asking
	return t.kind, nil
}

// open returns the target of this name. If it is the first to ask, e says how to open it.
func (r *Run) open(ctx context.Context, e Entity, table string) (*target, error) {
	r.opening.Lock()
	defer r.opening.Unlock()
	if t := r.byTable[strings.ToLower(table)]; t != nil {
		return t, nil
	}
	if len(r.targets) == maxTables {
		return nil, invalid.Fieldf("transferEntity", "the table %q names more than %d tables, such as %s; capture only the part of a name that says its kind",
			e.Table, maxTables, table)
	}
	t, err := openTarget(ctx, r.transfer.Destination, e, table, r.opts)
	if err != nil {
		return nil, err
	}
	r.targets, r.byTable[strings.ToLower(table)] = append(r.targets, t), t
	return t, nil
}

// A share is those of a part's files that go to one target.
type share struct {
	target  *target
	objects []store.Object
}

// route divides a part's files among their targets. Those that get none go to
// misnamed, if it is set.
func (r *Run) route(ctx context.Context, p *part, objects []store.Object, misnamed func(store.Object, error)) ([]share, error) {
	if p.template == nil {
		return []share{{p.target, objects}}, nil
	}
	var shares []share
	places := map[*target]int{}
	for _, object := range objects {
		if p.isMarker(object.Key) {
			continue
		}
		t, err := r.targetFor(ctx, p, object.Key)
		if _, ok := errors.AsType[misnamedError](err); ok {
			if misnamed != nil {
				misnamed(object, err)
			}
			continue
		} else if err != nil {
			return nil, err
		}
		if _, ok := places[t]; !ok {
			places[t], shares = len(shares), append(shares, share{target: t})
		}
		shares[places[t]].objects = append(shares[places[t]].objects, object)
	}
	return shares, nil
}

// brings reports whether a part delivers a file to this target.
func (r *Run) brings(p *part, t *target, o store.Object) bool {
	return r.reaches(p, t, o) && (!p.Latest || r.isLatest(p, o))
}

// reaches reports whether a part selects a file, and names this target for it.
func (r *Run) reaches(p *part, t *target, o store.Object) bool {
	if p.Table != t.named || !p.selects(o) {
		return false
	}
	if p.template == nil {
		return true
	}
	table, _, err := r.tableOf(p, o.Key)
	return err == nil && table == t.table
}

// targetsOf returns the targets that a run has to finish, given all that its jobs did.
func (r *Run) targetsOf(ctx context.Context, total Summary) (targets []*target, err error) {
	for _, p := range r.parts {
		if p.template == nil && !slices.Contains(targets, p.target) {
			targets = append(targets, p.target)
		}
	}
	for _, table := range total.tablesWith(func(Tally) int64 { return 1 }) {
		i := slices.IndexFunc(r.parts, func(p *part) bool { return p.template != nil && p.Table == total.Templates[table] })
		if i >= 0 {
			t, err := r.open(ctx, r.parts[i].Entity, table)
			if err != nil {
				return nil, err
			}
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// historyOf opens the tables that a part's template could name. They are
// not the run's own, since another entity may be the one that fills them.
func (r *Run) historyOf(ctx context.Context, p *part) (*History, error) {
	tables, err := Transfer{Destination: r.transfer.Destination, TransferEntity: []Entity{p.Entity}}.Tables(ctx, r.opts)
	if len(tables) == 0 && (err == nil || errors.Is(err, errNoTableList)) {
		return &History{opts: Options{reopener: &reopener{}}}, nil
	} else if err != nil {
		return nil, err
	}
	return OpenHistory(ctx, r.transfer.Destination, tables, r.opts)
}
