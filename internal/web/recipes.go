package web

import (
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/pattern"
)

// A recipe writes globs for someone who would rather not. Each narrows what the
// list selects already, so several can be applied in turn.
type recipe struct {
	name, label string
	// asks names the ingredients that it needs.
	asks  []string
	apply func(*engine.Selection, ingredients) error
}

var recipes = []recipe{
	{"extension", "By extension", []string{"extensions"}, onlyExtensions},
	{"without", "Leave out an extension", []string{"extensions"}, withoutExtensions},
	{"since", "From a date on", []string{"from", "style", "depth"}, func(s *engine.Selection, in ingredients) error {
		return onlyDates(s, in, "")
	}},
	{"between", "Between two dates", []string{"from", "through", "style", "depth"}, betweenDates},
	{"partition", "One partition value", []string{"key", "value", "depth"}, func(s *engine.Selection, in ingredients) error {
		return onlyPartition(s, in["key"], in["value"], in["depth"])
	}},
	{"region", "One region", []string{"region", "depth"}, func(s *engine.Selection, in ingredients) error {
		return onlyPartition(s, "region", in["region"], in["depth"])
	}},
}

// ingredients are the user's answers, by name.
type ingredients map[string]string

// A question asks for an ingredient: as text, as a date, or from choices.
type question struct {
	label, example string
	isDate         bool
	choices        []choice
}

var questions = map[string]question{
	"extensions": {label: "Extensions", example: "csv, parquet"},
	"from":       {label: "First day", isDate: true},
	"through":    {label: "Last day", isDate: true},
	"key":        {label: "Partition", example: "tenant"},
	"value":      {label: "Value", example: "acme"},
	"region":     {label: "Region, as in region=EU", example: "EU"},
	"style": {label: "Folders look like", choices: []choice{
		{"{YYYY}/{MM}/{DD}", "2026/01/31"},
		{"year={YYYY}/month={MM}/day={DD}", "year=2026/month=01/day=31"},
		{"{YYYY}-{MM}-{DD}", "2026-01-31"},
		{"*={YYYY}-{MM}-{DD}", "date=2026-01-31"},
	}},
	// Any depth is the default because it cannot miss a file.
	"depth": {label: "Those folders lie", choices: []choice{
		{"**/", "At any depth"}, {"", "Directly inside (cheapest)"}, {"*/", "One level down"}, {"*/*/", "Two levels down"},
	}},
}

func readIngredients(r *request) ingredients {
	in := ingredients{}
	for name := range questions {
		if r.PostForm.Has("recipe." + name) {
			in[name] = r.text("recipe." + name)
		}
	}
	return in
}

// answer returns an ingredient, or its first choice until there is one.
func (in ingredients) answer(name string) string {
	if given, ok := in[name]; ok || questions[name].choices == nil {
		return given
	}
	return questions[name].choices[0].value
}

// cook applies the open recipe, and closes it if that works.
func (e *globEditor) cook() {
	at := slices.IndexFunc(recipes, func(r recipe) bool { return r.name == e.recipe })
	if at < 0 {
		return
	}
	s := e.result()
	if len(s.Globs) == 0 && !e.hasFamily() {
		s.Globs = []string{selectAll}
	}
	if e.recipeMistake = recipes[at].apply(&s, e.ingredients); e.recipeMistake == nil {
		e.selection, e.recipe = s, ""
	}
}

// extensionGlob turns ".csv, *.json" into *.{csv,json}.
func extensionGlob(list string) (string, error) {
	var extensions []string
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(" ,;", r) }) {
		if word = strings.TrimLeft(word, "*."); word != "" {
			extensions = append(extensions, pattern.Quote(word))
		}
	}
	switch len(extensions) {
	case 0:
		return "", errors.New("give an extension, such as csv")
	case 1:
		return "*." + extensions[0], nil
	}
	return "*.{" + strings.Join(extensions, ",") + "}", nil
}

func onlyExtensions(s *engine.Selection, in ingredients) error {
	names, err := extensionGlob(in["extensions"])
	if err != nil {
		return err
	}
	if !rewrite(s.Globs, func(head, tail string) (string, bool) { return head + "**/" + names, tail == "" }) {
		s.Globs = append(s.Globs, "!**/!("+names+")")
	}
	return nil
}

func withoutExtensions(s *engine.Selection, in ingredients) error {
	names, err := extensionGlob(in["extensions"])
	s.Globs = append(s.Globs, "!**/"+names)
	return err
}

func betweenDates(s *engine.Selection, in ingredients) error {
	last, err := time.Parse(time.DateOnly, in["through"])
	if err != nil || in["through"] < in["from"] {
		return errors.New("choose a last day that is not before the first")
	}
	return onlyDates(s, in, last.AddDate(0, 0, 1).Format(time.DateOnly))
}

// onlyDates writes date tokens and a window. A range such as {2026..} would also take numeric IDs.
func onlyDates(s *engine.Selection, in ingredients, before string) error {
	if _, err := time.Parse(time.DateOnly, in["from"]); err != nil {
		return errors.New("choose the first day")
	}
	s.ModifiedAfter, s.ModifiedBefore = in["from"], before
	if !slices.ContainsFunc(s.Globs, func(glob string) bool { return strings.Contains(glob, "{YYYY}") }) {
		intoFolders(s.Globs, in["depth"]+in["style"])
	}
	return nil
}

func onlyPartition(s *engine.Selection, key, value, depth string) error {
	if value = strings.TrimPrefix(value, key+"="); key == "" || value == "" || strings.Contains(key+value, "/") {
		return errors.New("give the two sides of a folder's name, such as region=EU, without slashes")
	}
	key, value = pattern.Quote(key), pattern.Quote(value)
	// Where a glob names folders already, the partition may lie before or after them.
	namesFolders := func(glob string) bool {
		return !isNegation(glob) && strings.Contains(strings.TrimPrefix(glob, "**/"), "/")
	}
	if slices.ContainsFunc(s.Globs, namesFolders) || !intoFolders(s.Globs, depth+key+"="+value) {
		s.Globs = append(s.Globs, "!**/"+key+"=!("+value+")/**")
	}
	return nil
}

func intoFolders(globs []string, folders string) bool {
	return rewrite(globs, func(head, tail string) (string, bool) { return head + folders + "/**" + tail, true })
}

func isNegation(glob string) bool {
	return strings.HasPrefix(glob, "!") && !strings.HasPrefix(glob, "!(")
}

// rewrite changes each selecting glob, given as what comes before and after its
// last **. It changes all of them or none, and reports which.
func rewrite(globs []string, change func(head, tail string) (string, bool)) bool {
	changed := slices.Clone(globs)
	for i, glob := range globs {
		if isNegation(glob) {
			continue
		}
		at := strings.LastIndex("/"+glob+"/", "/**/")
		ok := at >= 0
		if ok {
			changed[i], ok = change(glob[:at], glob[at+2:])
		}
		if !ok {
			return false
		}
	}
	differs := !slices.Equal(changed, globs)
	copy(globs, changed)
	return differs
}
