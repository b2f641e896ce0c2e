package model_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/sluice/internal/option"
	"example.com/sluice/transfer"
)

// A rule gives an option its place in the histories.
type rule struct {
	// values are drawn, in this many histories of a hundred. A switch has the value "on".
	// A semicolon parts the values of a flag that is repeated.
	values  []string
	percent int
	// valid says when the option must be accepted. Nil is always.
	valid func(job) bool
	// needs are set along with it.
	needs settings
	// constant says that all the runs of a history share it.
	constant bool
	// testedIn is for an option that is never drawn, since it bears only on how one file
	// is read or sent. It names the folder whose tests cover it.
	testedIn string
}

var on = []string{"on"}

func oneOf(values ...string) []string { return values }

func copies(j job) bool   { return !j.to.takesRows }
func loads(j job) bool    { return j.to.takesRows }
func database(j job) bool { return j.to.isDatabase() }
func upserts(j job) bool  { return database(j) && j.get("mode") == "upsert" }
func replaces(j job) bool { return j.get("mode") == "replace" }

// reading is the rule of an option that says how files are read. job.bytes writes them to suit.
func reading(values ...string) rule {
	return rule{values: values, percent: 5, valid: loads, constant: true}
}

func (r rule) with(needs settings) rule { r.needs = needs; return r }

// rules has every option of an entry, by its name in JSON. One that changes what a
// destination holds is drawn, and the model asks for it with job.has or job.get.
var rules = map[string]rule{
	// Selection. With no other pattern a run takes defaultGlob.
	"globs": {values: oneOf("**", "**", "*.csv", "**/a_*", "**/*.csv;!**/*r.csv", "**/*_{YYYY}{MM}{DD}*.csv"), percent: 45, valid: func(j job) bool {
		return !j.has("wildcard") && j.isModelled()
	}},
	"wildcard":       {values: oneOf("^[a-z]_[0-9]{8}.csv"), percent: 4},
	"pathNames":      {values: oneOf("k=x"), percent: 3},
	"alias":          {testedIn: "internal/engine"},
	"modifiedAfter":  {values: oneOf("2026-01-02"), percent: 8},
	"modifiedBefore": {values: oneOf("2026-01-03"), percent: 8},
	"timezone":       {values: oneOf("Etc/GMT-6"), percent: 10},
	"dot":            {values: on, percent: 5},
	"ignoreCase":     {values: on, percent: 10},
	"maxObjects":     {values: oneOf("2"), percent: 3},

	// Handling.
	"settle":    {values: oneOf("1s"), percent: 5},
	"marker":    {values: markers[:1], percent: 8},
	"archiveTo": {values: oneOf("done"), percent: 30, valid: func(j job) bool { return !j.has("mirror") }},
	"markDelivered": {values: on, percent: 3, valid: func(j job) bool {
		return !j.has("mirror") && !j.has("repair") && !j.has("archiveTo") && !replaces(j)
	}},
	"newSource":   {values: on, percent: 3},
	"latest":      {values: on, percent: 18, valid: func(j job) bool { return !j.has("archiveTo") }},
	"bwlimit":     {values: oneOf("1G"), percent: 3},
	"parallel":    {values: oneOf("1", "2"), percent: 10},
	"failIfEmpty": {values: on, percent: 5},
	"onChange": {values: oneOf("replace", "keep", "keep", "fail", "ignore"), percent: 30, valid: func(j job) bool {
		return !replaces(j) && (j.get("onChange") != "keep" || database(j))
	}},

	// Copies.
	"as":         {values: oneOf("flat/{file}", "dt={YYYY}-{MM}-{DD}/all.csv", "current.csv"), percent: 30, constant: true, needs: settings{"globs": "**/*_{YYYY}{MM}{DD}*.csv"}, valid: copies},
	"doneMarker": {values: oneOf("READY"), percent: 25, constant: true, valid: copies},
	"manifest":   {values: oneOf("manifests"), percent: 25, constant: true, valid: copies},
	"repair":     {values: on, percent: 25, valid: copies},
	"mirror":     {values: on, percent: 35, valid: copies},
	"force":      {values: on, percent: 15, valid: func(j job) bool { return copies(j) && j.has("mirror") }},

	// Tables.
	"mode": {values: oneOf("append", "upsert", "upsert", "replace", "replace"), percent: 65, valid: database},
	"key":  {values: oneOf("id"), valid: upserts},
	"orderBy": {values: oneOf("name", "name", "modified"), percent: 30, valid: func(j job) bool {
		return upserts(j) || j.has("replaceBy") || j.has("latest") && !j.hasDates()
	}},
	"table": {values: oneOf("t_{kind}"), percent: 20, constant: true, needs: settings{"globs": "**/{kind:[ab]}_{YYYY}{MM}{DD}*"}, valid: func(j job) bool {
		return loads(j) && !j.has("ignoreCase") // or two kinds would get one name
	}},
	"deleteWhen": {values: oneOf("myTag=D"), percent: 35, valid: upserts},
	"sequence":   {values: oneOf("amt"), percent: 35, valid: upserts},
	"replaceBy": {values: oneOf("_date"), percent: 30, constant: true, needs: settings{"globs": "**/*_{YYYY}{MM}{DD}*.csv", "pathColumns": "on"}, valid: func(j job) bool {
		return database(j) && !upserts(j) && !replaces(j) && j.get("onChange") != "keep" && !j.has("skipDuplicates")
	}},
	"schema": {values: oneOf("strict", "evolve"), percent: 6, constant: true, valid: func(j job) bool {
		return loads(j) && !j.has("maxBadRows") // which would take a number that is too wide for a bad row
	}},
	"type":           {values: oneOf("amt=decimal(9,2)", "id=text"), percent: 10, valid: loads, constant: true},
	"maxBadRows":     {values: oneOf("1"), percent: 15, valid: database, constant: true},
	"skipDuplicates": {values: on, percent: 35, valid: database},
	"pathColumns": {values: on, percent: 15, constant: true, valid: func(j job) bool {
		return loads(j) && j.get("globs") != "*.csv" && !j.has("wildcard") // which give no column
	}},
	"partitionBy": {values: oneOf("myTag", "_date"), percent: 40, constant: true, valid: func(j job) bool {
		if j.get("partitionBy") == "_date" {
			return (j.to.isIceberg() || j.to.name == "parquet") && j.has("pathColumns") && j.hasDates()
		}
		return j.to.isIceberg() && !j.hasAny("names", "rename", "drop")
	}},
	"fileSize": {values: oneOf("1MB"), percent: 5, valid: func(j job) bool { return j.to.isIceberg() }},

	// Columns.
	"names":  reading("snake"),
	"where":  reading("myTag=D", "myTag!=D"),
	"rename": {values: oneOf("myTag=label"), percent: 8, constant: true, valid: func(j job) bool { return loads(j) && !j.hasAny("names", "deleteWhen", "where") }},
	"drop":   {values: oneOf("myTag"), percent: 5, constant: true, valid: func(j job) bool { return loads(j) && !j.hasAny("rename", "deleteWhen") }},
	"hash":   {values: oneOf("myTag"), percent: 8, constant: true, valid: func(j job) bool { return loads(j) && !j.hasAny("rename", "deleteWhen", "drop") }},

	// Reading.
	"format":      reading("csv"),
	"encoding":    reading("windows-1252"),
	"delimiter":   reading("|", ":"),
	"quote":       reading("'"),
	"skip":        reading("2"),
	"header":      {values: on, percent: 5, constant: true, valid: func(j job) bool { return loads(j) && !j.has("noHeader") }},
	"noHeader":    reading("on").with(settings{"columns": "id,myTag,amt"}),
	"columns":     {values: oneOf("id,myTag,amt"), constant: true, valid: func(j job) bool { return loads(j) && j.has("noHeader") }},
	"null":        reading("N/A"),
	"decimalMark": reading("comma").with(settings{"delimiter": "|"}),
	"trailer":     reading("^END(?P<rows>[0-9]+)"),
	"dateFormat":  {testedIn: "internal/format"},
	"sheet":       {testedIn: "internal/format"},
	"records":     {testedIn: "internal/format"},
	"member":      {testedIn: "internal/format"},
	"layout":      {testedIn: "internal/format"},
	"layoutUnit":  {testedIn: "internal/format"},
	"linePattern": {testedIn: "internal/format"},

	"headerLine":    {testedIn: "internal/format"},
	"headerRows":    {testedIn: "internal/format"},
	"until":         {testedIn: "internal/format"},
	"comment":       {testedIn: "internal/format"},
	"fillShortRows": {testedIn: "internal/format"},
	"allRows":       {testedIn: "internal/format"},
	"escape":        {testedIn: "internal/format"},
}

// product has the options that an entry really has.
var product = option.All(new(transfer.Entity))

func TestEveryOptionHasARule(t *testing.T) {
	for _, o := range product {
		r, ok := rules[o.Name]
		switch {
		case !ok:
			t.Errorf("the option %s has no rule in options_test.go", o.Name)
		case r.testedIn != "" && !testsMention(t, r.testedIn, o):
			t.Errorf("no test in %s has the option %s", r.testedIn, o.Name)
		}
	}
	for name := range rules {
		if name != "table" && !slices.ContainsFunc(product, func(o option.Option) bool { return o.Name == name }) {
			t.Errorf("there is a rule for %s, but no such option", name)
		}
	}
}

// An option that the generator never manages to set would only seem to be tested.
func TestEveryRuleIsDrawn(t *testing.T) {
	used := settings{}
	for _, to := range []*destination{{name: "copies"}, {name: "iceberg", url: "iceberg:lake", takesRows: true}} {
		for seed := range 500 {
			for _, step := range generate(seed, to) {
				if options := settingsOf(step); (job{settings: options, to: to}).isValid() {
					maps.Copy(used, options)
				}
			}
		}
	}
	for name, r := range rules {
		if r.testedIn == "" && !used.has(name) {
			t.Errorf("no history has the option %s", name)
		}
	}
}

func testsMention(t *testing.T, folder string, o option.Option) (found bool) {
	err := filepath.WalkDir(filepath.Join("../..", folder), func(path string, _ os.DirEntry, err error) error {
		if err != nil || found || !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(path, ".txtar") {
			return err
		}
		text, err := os.ReadFile(path)
		found = strings.Contains(strings.ToLower(string(text)), strings.ToLower(o.Name)) || o.Flag != "" && strings.Contains(string(text), "--"+o.Flag)
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return found
}

// settings are the options of a run, by their names in JSON.
type settings map[string]string

func (s settings) has(name string) bool   { return s[name] != "" }
func (s settings) get(name string) string { return s[name] }

func (s settings) hasAny(names ...string) bool { return slices.ContainsFunc(names, s.has) }

func (s settings) getOr(name, fallback string) string { return cmp.Or(s[name], fallback) }

func (s settings) number(name string) int {
	n, _ := strconv.Atoi(s[name])
	return n
}

func (s settings) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		words = append(words, strings.TrimSuffix(name+"="+s[name], "=on"))
	}
	return strings.Join(words, " ")
}

func parseSettings(words []string) settings {
	s := settings{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if s[name] = value; !ok {
			s[name] = "on"
		}
	}
	return s
}

// flags returns the options as they are typed.
func (s settings) flags() (flags []string) {
	for _, o := range product {
		for value := range strings.SplitSeq(s[o.Name], ";") {
			if value == "on" {
				flags = append(flags, "--"+o.Flag)
			} else if value != "" {
				flags = append(flags, "--"+o.Flag, value)
			}
		}
	}
	if !s.has("globs") && !s.has("wildcard") {
		flags = append(flags, "--glob", defaultGlob)
	}
	return flags
}

// isValid reports whether the run must be accepted.
func (j job) isValid() bool {
	for name := range j.settings {
		r := rules[name]
		if r.valid != nil && !r.valid(j) {
			return false
		}
		for needed, value := range r.needs {
			if j.get(needed) != value {
				return false
			}
		}
	}
	return true
}

// isModelled is false for the few sets of options that sluice takes and the model has no rule for.
func (j job) isModelled() bool {
	takesMarkers := j.get("globs") == "**"
	unknown := j.has("globs") && j.has("wildcard") || j.has("table") && j.has("ignoreCase") || takesMarkers && (loads(j) || j.hasAny("latest", "maxObjects"))
	return !unknown
}

// set returns the job with a value of an option, and what that needs.
func (j job) set(random *rand.Rand, name string) job {
	j.settings = maps.Clone(j.settings)
	j.settings[name] = pick(random, rules[name].values)
	maps.Copy(j.settings, rules[name].needs)
	if name == "mode" {
		j.followMode()
	}
	return j
}

func (j job) followMode() {
	if j.get("mode") == "upsert" {
		j.settings["key"] = "id"
		return
	}
	for _, name := range []string{"key", "orderBy", "deleteWhen", "sequence"} {
		delete(j.settings, name)
	}
}

// drawn returns the names of the options that histories set.
func drawn() []string {
	all := []string{"table"} // which has no help text of its own
	for _, o := range product {
		if rules[o.Name].percent > 0 {
			all = append(all, o.Name)
		}
	}
	return all
}

func pick[T any](random *rand.Rand, all []T) T { return all[random.IntN(len(all))] }
