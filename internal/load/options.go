package load

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/load/schema"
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
	Mode           string            `json:"mode,omitempty" doc:"append (the default) adds each file's rows, upsert keeps the newest row of each key, and replace makes the table equal to the selected files"`
	Key            []string          `json:"key,omitempty" doc:"the columns that identify a row, for mode upsert"`
	DeleteWhen     string            `json:"deleteWhen,omitempty" doc:"in mode upsert, the rows that delete their key, as COLUMN=VALUE"`
	Sequence       string            `json:"sequence,omitempty" doc:"in mode upsert, the column that orders a key's rows; the greatest value wins, whichever file it is in"`
	ReplaceBy      []string          `json:"replaceBy,omitempty" doc:"path columns, such as _date: a newer file with the same values supersedes the earlier one"`
	OrderBy        string            `json:"orderBy,omitempty" doc:"how to tell which file is the newest: by modified (the default) or by name"`
	OnChange       string            `json:"onChange,omitempty" doc:"what a changed file does to its earlier delivery: replace, keep, fail or ignore"`
	Schema         string            `json:"schema,omitempty" doc:"evolve (the default) lets later files add, omit and widen columns; strict fails such files"`
	Type           map[string]string `json:"type,omitempty" doc:"the type of a column, as COLUMN=TYPE"`
	MaxBadRows     int               `json:"maxBadRows,omitempty" doc:"how many bad rows of a file may go to TABLE_rejects before the file fails (default 0)"`
	SkipDuplicates bool              `json:"skipDuplicates,omitempty" doc:"leave out a file whose bytes were loaded under another name"`
	PartitionBy    []string          `json:"partitionBy,omitempty" doc:"the columns that partition a new table; in Iceberg also day(COLUMN), month(COLUMN) or hour(COLUMN)"`
	FileSize       string            `json:"fileSize,omitempty" doc:"the size of an Iceberg table's data files (default 128MB)"`

	Reshaping `json:",inline"`
}

// Reshaping names the options that rename, drop and hash columns, and pick rows.
type Reshaping = reshape.Options

// Validate returns an [*invalid.Field] for the first mistake.
func (o Options) Validate() error {
	for _, field := range []struct {
		name, value string
		choices     []string
	}{
		{"mode", o.Mode, []string{ledger.Append, ledger.Upsert, ledger.Replace}},
		{"orderBy", o.OrderBy, []string{ByModified, ByName}},
		{"onChange", o.OnChange, []string{ledger.Replace, ledger.Keep, ledger.Fail, ledger.Ignore}},
		{"schema", o.Schema, []string{Evolve, Strict}},
	} {
		if field.value != "" && !slices.Contains(field.choices, field.value) {
			return invalid.Fieldf(field.name, "%q is not one of %s", field.value, strings.Join(field.choices, ", "))
		}
	}
	upserts, groups := o.Mode == ledger.Upsert, len(o.ReplaceBy) > 0
	deleteColumn, deleteValue := o.deletion()
	switch {
	case upserts && len(names(o.Key)) == 0:
		return invalid.Fieldf("key", "mode upsert needs the columns that identify a row")
	case !upserts && len(o.Key) > 0:
		return invalid.Fieldf("key", "only mode upsert uses a key; set the mode, or leave the key out")
	case !upserts && o.Sequence != "":
		return invalid.Fieldf("sequence", "only mode upsert orders rows; set the mode and its key, or leave this out")
	case !upserts && o.DeleteWhen != "":
		return invalid.Fieldf("deleteWhen", "only mode upsert deletes keys; set the mode and its key, or leave this out")
	case o.DeleteWhen != "" && (deleteColumn == "" || deleteValue == "" || strings.HasSuffix(deleteColumn, "!")):
		return invalid.Fieldf("deleteWhen", "write it as COLUMN=VALUE, such as Op=D")
	case strings.HasPrefix(deleteValue, "=") || strings.ContainsAny(deleteValue, `,"'`): // it would match no row, and so delete nothing
		return invalid.Fieldf("deleteWhen", "write it as COLUMN=VALUE, with one = and one value without quotes, such as Op=D")
	case !upserts && !groups && o.OrderBy != "":
		return invalid.Fieldf("orderBy", "nothing here asks which file is the newest; set mode upsert, or leave the order out")
	case o.Mode == ledger.Replace && o.OnChange != "" && o.OnChange != ledger.Replace:
		return invalid.Fieldf("onChange", "mode replace always takes each file as it is now; leave this out")
	case groups && len(names(o.ReplaceBy)) == 0:
		return invalid.Fieldf("replaceBy", "name the path columns, such as _date")
	case groups && o.Mode != "" && o.Mode != ledger.Append:
		return invalid.Fieldf("replaceBy", "applies only to mode append, since mode %s has its own rule for earlier rows", o.Mode)
	case groups && (o.OnChange == ledger.Keep || o.SkipDuplicates):
		return invalid.Fieldf("replaceBy", "keeps just the newest file for each value, so it can neither keep earlier versions nor skip duplicates")
	case o.MaxBadRows < 0:
		return invalid.Fieldf("maxBadRows", "must be 0 or more")
	}
	_, byErr := o.Partitions()
	_, sizeErr := o.FileBytes()
	rules, err := o.Rules("")
	for _, name := range rules.Key {
		err = cmp.Or(err, rules.Reshape.CheckUse("key", name))
	}
	return cmp.Or(err, byErr, sizeErr, rules.Reshape.CheckPlain("sequence", o.Sequence), rules.Reshape.CheckPlain("deleteWhen", deleteColumn))
}

// Rules returns what the options say about columns.
func (o Options) Rules(hashKey string) (_ schema.Rules, err error) {
	rules := schema.Rules{Types: map[string]column.Type{}, Key: o.KeyColumns(), Sequence: o.Sequence, Strict: o.Schema == Strict, MaxBadRows: o.MaxBadRows}
	rules.DeleteFlag, _ = o.deletion()
	for _, name := range slices.Sorted(maps.Keys(o.Type)) {
		chosen, err := column.ParseType(o.Type[name])
		if err != nil {
			return rules, invalid.Fieldf("type", "column %q: %v", name, err)
		}
		rules.Types[column.Key(name)] = chosen
	}
	rules.Reshape, err = o.Plan(hashKey)
	return rules, err
}

// KeyColumns returns the names in Key.
func (o Options) KeyColumns() []string { return names(o.Key) }

// ranksFiles reports whether it matters which file is the newest.
func (o Options) ranksFiles() bool { return o.Mode == ledger.Upsert || len(o.ReplaceBy) > 0 }

func (o Options) deletion() (name, value string) {
	name, value, _ = strings.Cut(o.DeleteWhen, "=")
	return strings.TrimSpace(name), strings.TrimSpace(value)
}

// names returns the columns in a list, where one entry may hold several with
// commas between them.
func names(list []string) (all []string) {
	for name := range strings.SplitSeq(strings.Join(list, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			all = append(all, name)
		}
	}
	return all
}

// keysOf spells a set of columns so that neither their order nor their spelling matters.
func keysOf(columns []string) string {
	keys := make([]string, len(columns))
	for i, name := range columns {
		keys[i] = column.Key(name)
	}
	slices.Sort(keys)
	return strings.Join(slices.Compact(keys), ",")
}
