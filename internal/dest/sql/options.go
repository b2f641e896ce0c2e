package sql

import (
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load/schema"
)

// The values of [Options.Mode].
const (
	Append  = "append"
	Upsert  = "upsert"
	Replace = "replace"
)

// The values of [Options.OnChange], besides [Replace].
const (
	Keep   = "keep"
	Fail   = "fail"
	Ignore = "ignore"
)

// The values of [Options.OrderBy].
const (
	ByModified = "modified"
	ByName     = "name"
)

// The values of [Options.Schema].
const (
	Evolve = "evolve"
	Strict = "strict"
)

// Options say how files become the rows of a table. An empty field takes the
// first of the values that its help text names.
type Options struct {
	Mode           string            `json:"mode,omitempty" doc:"append adds each file's rows, upsert keeps the newest row of each key, replace makes the table the current selection"`
	Key            []string          `json:"key,omitempty" doc:"the columns that identify a row, for mode upsert"`
	OrderBy        string            `json:"orderBy,omitempty" doc:"which file is the newest, for mode upsert: modified or name"`
	OnChange       string            `json:"onChange,omitempty" doc:"what a changed file does to its earlier delivery: replace, keep, fail or ignore"`
	Schema         string            `json:"schema,omitempty" doc:"evolve lets later files add, lack and widen columns; strict forbids all three"`
	Type           map[string]string `json:"type,omitempty" doc:"the type of a column, as COLUMN=TYPE"`
	MaxBadRows     int               `json:"maxBadRows,omitempty" doc:"how many rows of a file may go to TABLE_rejects before the file fails"`
	SkipDuplicates bool              `json:"skipDuplicates,omitempty" doc:"leave out a file whose bytes were loaded under another name"`
}

// Validate returns an [*invalid.Field] for the first mistake.
func (o Options) Validate() error {
	for _, field := range []struct {
		name, value string
		choices     []string
	}{
		{"mode", o.Mode, []string{Append, Upsert, Replace}},
		{"orderBy", o.OrderBy, []string{ByModified, ByName}},
		{"onChange", o.OnChange, []string{Replace, Keep, Fail, Ignore}},
		{"schema", o.Schema, []string{Evolve, Strict}},
	} {
		if field.value != "" && !slices.Contains(field.choices, field.value) {
			return invalid.Fieldf(field.name, "%q is not one of %s", field.value, strings.Join(field.choices, ", "))
		}
	}
	switch {
	case o.Mode == Upsert && len(o.KeyColumns()) == 0:
		return invalid.Fieldf("key", "mode upsert needs the columns that identify a row")
	case o.Mode != Upsert && len(o.Key) > 0:
		return invalid.Fieldf("key", "only mode upsert uses a key; set the mode, or leave the key out")
	case o.Mode != Upsert && o.OrderBy != "":
		return invalid.Fieldf("orderBy", "only mode upsert orders files; set the mode, or leave the order out")
	case o.Mode == Replace && o.OnChange != "" && o.OnChange != Replace:
		return invalid.Fieldf("onChange", "mode replace always takes each file as it is now; leave this out")
	case o.MaxBadRows < 0:
		return invalid.Fieldf("maxBadRows", "must be 0 or more")
	}
	_, err := o.Rules()
	return err
}

// Rules returns what the options say about columns.
func (o Options) Rules() (schema.Rules, error) {
	rules := schema.Rules{Types: map[string]column.Type{}, Key: o.KeyColumns(), Strict: o.Schema == Strict, MaxBadRows: o.MaxBadRows}
	for _, name := range slices.Sorted(maps.Keys(o.Type)) {
		chosen, err := column.ParseType(o.Type[name])
		if err != nil {
			return rules, invalid.Fieldf("type", "column %q: %v", name, err)
		}
		rules.Types[column.Key(name)] = chosen
	}
	return rules, nil
}

// KeyColumns returns the names in Key, where one entry may hold several with
// commas between them.
func (o Options) KeyColumns() []string {
	var names []string
	for name := range strings.SplitSeq(strings.Join(o.Key, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
