// Package reshape renames, drops and hashes the columns of a batch, and picks its
// rows, before any value gets a type. docs/columns.md has the rules.
//
// Whatever reads a file under a [Plan] must pass each batch through [File.Apply], and
// the reader's errors and notes through [Plan.HideError] and [Plan.HideNotes].
package reshape

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

// The values of [Options.Names].
const (
	Keep  = "keep"
	Snake = "snake"
)

// Options say which of a file's columns and rows reach a table, and under what names.
type Options struct {
	Names  string            `json:"names,omitempty" doc:"how columns are named: keep takes the file's names, and snake makes Order ID into order_id"`
	Rename map[string]string `json:"rename,omitempty" doc:"another name for a column, as OLD=NEW; files with either name fill NEW"`
	Drop   []string          `json:"drop,omitempty" doc:"a column to leave out of the table, its rejects and all messages"`
	Hash   []string          `json:"hash,omitempty" doc:"a column to store as its HMAC-SHA-256, keyed by $SLUICE_HASH_KEY or the credential hashKey"`
	Where  []string          `json:"where,omitempty" doc:"load only the rows with COLUMN=VALUE, or with COLUMN!=VALUE; repeat for several"`
}

// A Plan is checked [Options]. It is safe for concurrent use. The nil Plan changes nothing.
type Plan struct {
	snake bool
	// renames has the new names by the key of the old ones, and of themselves.
	// exact has them by the old name as it was typed.
	renames, exact map[string]string
	// mentions has the columns that are dropped, hashed or tested.
	mentions []mention
	hasher

	// latest saves working a layout out for each of many files with the same columns.
	latest atomic.Pointer[layout]
}

// A mention is a column that options name, with what they want of it.
type mention struct {
	name       string   // as it was typed
	keys       []string // of every spelling of it that was typed
	final      string   // the key of its name in the table
	drop, hash bool
	condition
}

func (m *mention) hides() bool { return m.drop || m.hash }

// option names the option that most needs the column to be found.
func (m *mention) option() remedy.Remedy {
	switch {
	case m.drop:
		return remedy.Option("drop")
	case m.hash:
		return remedy.Option("hash")
	}
	return remedy.Option("where")
}

// Plan checks the options, and returns nil if they change nothing. Its error is an [*invalid.Field].
// Without a key, a plan that hashes fails each file.
func (o Options) Plan(hashKey string) (*Plan, error) {
	if o.Names != "" && o.Names != Keep && o.Names != Snake {
		return nil, invalid.Fieldf("names", "%q is not one of %s, %s", o.Names, Keep, Snake)
	}
	if o.Names != Snake && len(o.Rename)+len(o.Drop)+len(o.Hash)+len(o.Where) == 0 {
		return nil, nil
	}
	p := &Plan{snake: o.Names == Snake, renames: map[string]string{}, exact: map[string]string{}, hasher: hasher{key: hashKey, fingerprint: fingerprintOf(hashKey)}}
	if err := p.addRenames(o.Rename); err != nil {
		return nil, err
	}
	if err := p.addHidden("drop", o.Drop); err != nil {
		return nil, err
	}
	if err := p.addHidden("hash", o.Hash); err != nil {
		return nil, err
	}
	for _, text := range o.Where {
		if err := p.addCondition(text); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Hides reports whether the options drop or hash the column of this name.
func (o Options) Hides(name string) bool {
	p, _ := o.Plan("")
	return p != nil && slices.ContainsFunc(p.mentions, func(m mention) bool {
		return m.hides() && (m.final == column.Key(p.finalName(name)) || slices.Contains(m.keys, column.Key(name)))
	})
}

func (p *Plan) addRenames(renames map[string]string) error {
	olds := slices.Sorted(maps.Keys(renames))
	for _, old := range olds {
		name := strings.TrimSpace(renames[old])
		if column.Key(old) == "" || column.Key(name) == "" {
			return invalid.Fieldf("rename", "%q lacks a name; write it as OLD=NEW", old+"="+name)
		}
		if other, taken := p.renames[column.Key(name)]; taken && other != name {
			return invalid.Fieldf("rename", "%q and %q would be one column; spell them alike, or tell them apart by more than case and spacing", other, name)
		}
		p.exact[strings.TrimSpace(old)], p.renames[column.Key(name)] = name, name
	}
	for _, old := range olds {
		name, key := strings.TrimSpace(renames[old]), column.Key(old)
		if other, taken := p.renames[key]; taken && other != name && column.Key(other) == key {
			return invalid.Fieldf("rename", "%q is both an old name and a new one; rename each column straight to its last name", old)
		}
		p.renames[key] = name
	}
	return nil
}

func (p *Plan) addHidden(option string, lists []string) error {
	for _, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			if column.Key(name) == "" { // as from a shell variable that is not set
				return invalid.Fieldf(option, "%q lacks a column's name", list)
			}
			m := p.mention(name)
			if m.drop, m.hash = m.drop || option == "drop", m.hash || option == "hash"; m.drop && m.hash {
				return invalid.Fieldf(option, "the column %q cannot be both dropped and hashed; choose one", m.name)
			}
		}
	}
	return nil
}

// mention finds or adds the mention of a column. The result is valid until the next call.
func (p *Plan) mention(name string) *mention {
	name = strings.TrimSpace(name)
	final := column.Key(p.finalName(name))
	i := slices.IndexFunc(p.mentions, func(m mention) bool { return m.final == final })
	if i < 0 {
		i, p.mentions = len(p.mentions), append(p.mentions, mention{name: name, final: final})
	}
	p.mentions[i].keys = append(p.mentions[i].keys, column.Key(name))
	return &p.mentions[i]
}

// renamed returns the name that a rename gives a column, or "".
func (p *Plan) renamed(name string) string {
	return cmp.Or(p.exact[name], p.renames[column.Key(name)], p.renames[column.Key(p.styled(name))])
}

func (p *Plan) styled(name string) string {
	if p.snake {
		return snakeCase(name)
	}
	return name
}

func (p *Plan) finalName(name string) string { return cmp.Or(p.renamed(name), p.styled(name)) }

// CheckPlain is [Plan.CheckUse] for a column whose own values are needed.
func (p *Plan) CheckPlain(option, name string) error {
	if p.Hashes(column.Key(name)) {
		return invalid.Fieldf(option, "the values of the column %q are replaced by %v, so it cannot be used", name, remedy.Option("hash"))
	}
	return p.CheckUse(option, name)
}

// CheckUse refuses, as an [*invalid.Field] of option, the name of a column that the table will not have.
func (p *Plan) CheckUse(option, name string) error {
	if p == nil || name == "" {
		return nil
	}
	final := p.finalName(name)
	key := column.Key(final)
	if slices.ContainsFunc(p.mentions, func(m mention) bool { return m.drop && m.final == key }) {
		return invalid.Fieldf(option, "the column %q is left out by %v, so it cannot be used", name, remedy.Option("drop"))
	}
	if key != column.Key(name) {
		return invalid.Fieldf(option, "the column %q is named %q in the table; use that name", name, final)
	}
	return nil
}
