package model_test

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file is the rest of the model: which files a run selects, and what rows it finds in each.

// names are those that a source file may have.
var names = []string{
	"a_20260101.csv", "a_20260102.csv", "a_20260102r.csv", "b_20260102.csv",
	"k=x/a_20260103.csv", "k=x/A_20260101r.csv", ".b_20260101.csv",
}

// markers are the names that a marker file may have.
var markers = []string{"_SUCCESS", "k=x/_SUCCESS"}

// A file is one version of a source file.
type file struct {
	// rows have spaces between them. Each is id,myTag,amt with perhaps a note, or is "bad".
	rows string
	// hour is its time, from the start of 2026. From youngHour on it is seconds old.
	hour int
}

const youngHour = 1000

// none stands for no version.
var none file

func (f file) isYoung() bool { return f.hour >= youngHour }
func (f file) badRows() int  { return strings.Count(f.rows, "bad") }

var columns = []string{"id", "myTag", "amt", "note"}

// numberNote makes a column of numbers, which must be read again if it then becomes text.
const numberNote = "1.50"

// A job is one run's options, and where it delivers.
type job struct {
	settings
	to *destination
	// stopped says that it will not reach its end.
	stopped bool
	// shapesDiffer says that the history's files do not all have the same columns and types.
	shapesDiffer bool
	// hasNumberNotes says that some of their notes are numbers.
	hasNumberNotes bool
}

// patterns gives each glob, wildcard and path that is drawn as a regular expression.
var patterns = map[string]string{
	"**":                             ``,
	"**/*.csv":                       `\.csv$`,
	"*.csv":                          `^[^/]*\.csv$`,
	"**/a_*":                         `(^|/)a_`,
	"**/*.csv;!**/*r.csv":            `\d\.csv$`,
	"**/*_{YYYY}{MM}{DD}*.csv":       `\.csv$`,
	"**/{kind:[ab]}_{YYYY}{MM}{DD}*": `(^|/)[ab]_`,
	"^[a-z]_[0-9]{8}.csv":            `^[a-z]_\d{8}\.csv$`,
	"k=x":                            `^k=x/`,
}

const defaultGlob = "**/*.csv"

var compiled = map[string]*regexp.Regexp{}

// matches leaves out the time window.
func (j job) matches(name string) bool {
	for _, option := range []string{"globs", "wildcard", "pathNames"} {
		expression := patterns[j.get(option)]
		if option == "globs" && !j.hasAny("globs", "wildcard") {
			expression = patterns[defaultGlob]
		}
		if j.has("ignoreCase") && option != "pathNames" {
			expression = "(?i)" + expression
		}
		if compiled[expression] == nil {
			compiled[expression] = regexp.MustCompile(expression)
		}
		below := name
		if j.has("pathNames") && option != "pathNames" {
			below = path.Base(name)
		}
		if !compiled[expression].MatchString(below) {
			return false
		}
	}
	return !j.has("dot") || name[0] != '.'
}

func (j job) hasDates() bool { return strings.Contains(j.get("globs"), "{YYYY}") }

// day returns the day of January that a name holds.
func day(name string) int {
	_, rest, dated := strings.Cut(name, "2026010")
	if !dated {
		return 0
	}
	return int(rest[0] - '0')
}

func (j job) selects(name string, f file) bool {
	if !j.matches(name) {
		return false
	}
	hour := f.hour
	if j.has("timezone") {
		hour += 6
	}
	if j.hasDates() {
		hour = min(max(hour, 24*day(name)-24), 24*day(name)-1)
	}
	return (!j.has("modifiedAfter") || hour >= 24) && (!j.has("modifiedBefore") || hour < 48)
}

// selection returns the selected names, in order.
func (j job) selection(s state) (selected []string) {
	all := slices.DeleteFunc(slices.Sorted(maps.Keys(s.source)), func(name string) bool { return !j.selects(name, s.source[name]) })
	if !j.has("latest") {
		return all
	}
	// A file is the latest unless the source has a newer one, or the destination has had one.
	beats := func(other string, f file, name string) bool {
		if j.hasDates() {
			return j.table(other) == j.table(name) && day(other) > day(name)
		}
		return other != name && j.compare(other, f.hour, name, s.source[name].hour) > 0
	}
	for _, name := range all {
		beaten := slices.ContainsFunc(all, func(other string) bool { return !s.setAside(other) && beats(other, s.source[other], name) })
		for other, r := range s.records {
			had := cmp.Or(r.seen, r.current)
			beaten = beaten || r.current != none && (r.state != "skipped" || !replaces(j)) && j.selects(other, had) && beats(other, had, name)
		}
		if !beaten {
			selected = append(selected, name)
		}
	}
	// One that is set aside is among the latest only beside another of its period.
	return slices.DeleteFunc(slices.Clone(selected), func(name string) bool {
		return s.setAside(name) && !slices.ContainsFunc(selected, func(other string) bool {
			return !s.setAside(other) && j.table(other) == j.table(name) && !beats(name, s.source[name], other)
		})
	})
}

// namesContradictTimes reports whether the latest file is due, and one of its kind has a later date in its name.
func (j job) namesContradictTimes(s state, selected []string) bool {
	if !j.has("latest") || j.hasDates() || j.has("orderBy") || len(selected) == 0 || !s.due(selected[0]) || day(selected[0]) == 0 {
		return false
	}
	kind, _, _ := strings.Cut(selected[0], "2026")
	return slices.ContainsFunc(names, func(other string) bool {
		f, present := s.source[other]
		r := s.records[other]
		had := r.current != none && r.state != "skipped" && r.state != "unloaded" && j.selects(other, cmp.Or(r.seen, r.current))
		return strings.HasPrefix(other, kind) && day(other) > day(selected[0]) && (had || present && j.selects(other, f) && !s.setAside(other))
	})
}

// compare orders two files from the older to the newer.
func (j job) compare(a string, hourOfA int, b string, hourOfB int) int {
	if j.get("orderBy") == "name" || hourOfA == hourOfB {
		return strings.Compare(a, b)
	}
	return hourOfA - hourOfB
}

// waits reports whether a file has no marker in its folder, nor one above that is as new as itself.
func (j job) waits(source map[string]file, name string) bool {
	if !j.has("marker") || j.has("markDelivered") {
		return false
	}
	_, beside := source[path.Join(path.Dir(name), markers[0])]
	above, isAbove := source[markers[0]]
	return !beside && (!isAbove || above.hour < min(source[name].hour, youngHour)) // young files share their second
}

func (j job) table(name string) string {
	if !j.to.takesRows {
		return ""
	}
	return strings.Replace(j.tableTemplate(), "{kind}", strings.ToLower(strings.TrimPrefix(path.Base(name), ".")[:1]), 1)
}

func (j job) tableTemplate() string { return j.getOr("table", "t") }

func (j job) byTable(names []string) map[string][]string {
	groups := map[string][]string{}
	for _, name := range names {
		groups[j.table(name)] = append(groups[j.table(name)], name)
	}
	return groups
}

const hashKey = "the-key-of-the-model-and-nothing-else"

// rows returns what a file brings to the destination.
func (j job) rows(name string, f file) (rows []row) {
	for line := range strings.FieldsSeq(f.rows) {
		values := map[string]string{}
		for i, value := range strings.Split(line, ",") {
			values[columns[i]] = value
		}
		if values["note"] == numberNote {
			values["note"] = strings.TrimSuffix(numberNote, "0") // as spellRead has it
		}
		tag := values["myTag"]
		if where := j.get("where"); line == "bad" || where == "myTag=D" && tag != "D" || where == "myTag!=D" && tag == "D" {
			continue
		}
		r := row{table: j.table(name), name: name, key: values["id"], deleted: j.has("deleteWhen") && tag == "D"}
		if j.has("sequence") {
			amount, _ := strconv.ParseFloat(values["amt"], 64)
			r.sequence = int(amount * 100)
		}
		j.addPathColumns(values, name)
		j.shape(values)
		r.values = spell(values)
		rows = append(rows, r)
	}
	return rows
}

func (j job) addPathColumns(values map[string]string, name string) {
	if !j.has("pathColumns") {
		return
	}
	if strings.HasPrefix(name, "k=x/") {
		values["k"] = "x"
	}
	if j.hasDates() {
		values["_date"] = fmt.Sprint("2026-01-0", day(name))
	}
	if strings.Contains(j.get("globs"), "{kind:") {
		values["kind"] = path.Base(name)[:1]
	}
}

// shape applies the options for columns.
func (j job) shape(values map[string]string) {
	delete(values, j.get("drop"))
	if name := j.get("hash"); values[name] != "" {
		mac := hmac.New(sha256.New, []byte(hashKey))
		mac.Write([]byte(values[name]))
		values[name] = hex.EncodeToString(mac.Sum(nil))
	}
	if old, next, ok := strings.Cut(j.get("rename"), "="); ok {
		values[next], values[old] = values[old], ""
	}
	if j.has("names") {
		values["my_tag"], values["myTag"] = values["myTag"], ""
	}
}

// spell writes a row's values in order of their names, and leaves out the nulls.
func spell(values map[string]string) string {
	var fields []string
	for name, value := range values {
		if value != "" {
			fields = append(fields, name+"="+value)
		}
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}

// bytes writes a file so that the job's reading options find its rows.
func (j job) bytes(f file) string {
	lines := [][]string{columns[:3]}
	for line := range strings.FieldsSeq(f.rows) {
		if lines = append(lines, strings.Split(line, ",")); len(lines[len(lines)-1]) > 3 {
			lines[0] = columns
		}
	}
	var text strings.Builder
	if j.has("skip") {
		text.WriteString("id,made,by\n1,2,3\n")
	}
	for i, fields := range lines {
		fields = append(slices.Clone(fields), make([]string, len(lines[0])-len(fields))...)
		switch {
		case i == 0 && j.has("noHeader"):
			continue
		case fields[0] == "bad":
			fields = []string{"9", "8"}
		case j.has("null") && fields[1] == "":
			fields[1] = j.get("null")
		case j.has("quote") && fields[1] != "":
			fields[1] = j.get("quote") + fields[1] + j.get("quote")
		}
		delimiter := ","
		if j.has("delimiter") {
			delimiter = j.get("delimiter")
		}
		line := strings.Join(fields, delimiter)
		if j.has("decimalMark") {
			line = strings.ReplaceAll(line, ".", ",")
		}
		text.WriteString(line + "\n")
	}
	if j.has("trailer") {
		fmt.Fprintf(&text, "END%d\n", len(lines)-1)
	}
	return text.String()
}
