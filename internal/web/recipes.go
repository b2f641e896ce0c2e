package web

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// A recipe narrows a selection for someone who would rather not write globs.
type recipe struct {
	name, label string
	// asks names its questions.
	asks  []string
	apply func(*narrowing, answers) error
}

var recipes = []recipe{
	{"extension", "By extension", []string{"extensions"}, func(n *narrowing, in answers) (err error) {
		n.only, err = extensionGlob(in["extensions"])
		return err
	}},
	{"without", "Leave out an extension", []string{"extensions"}, func(n *narrowing, in answers) (err error) {
		n.without, err = extensionGlob(in["extensions"])
		return err
	}},
	{"dates", "By date", []string{"from", "through", "style", "depth"}, (*narrowing).addDates},
	{"partition", "One partition value", []string{"key", "value", "depth"}, func(n *narrowing, in answers) error {
		return n.addPartition(in["key"], in["value"], in["depth"])
	}},
	{"region", "One region", []string{"region", "depth"}, func(n *narrowing, in answers) error {
		return n.addPartition("region", in["region"], in["depth"])
	}},
}

func (r recipe) field(question string) string { return "recipe." + r.name + "." + question }

// answers are those to one recipe, by question.
type answers = map[string]string

// chosenRecipes has the answers to each recipe that is in use, by its name.
type chosenRecipes map[string]answers

// A question is answered with text, with a date, or from choices.
type question struct {
	label, example string
	isDate         bool
	choices        []choice
}

var questions = map[string]question{
	"extensions": {label: "Extensions", example: "csv, parquet"},
	"from":       {label: "First day", isDate: true},
	"through":    {label: "Last day, if any", isDate: true},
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
		{anyDepth, "At any depth"}, {"", "Directly inside (cheapest)"}, {"*/", "One level down"}, {"*/*/", "Two levels down"}, {"*/*/*/", "Three levels down"},
	}},
}

const anyDepth = "**/"

func readRecipes(form url.Values) chosenRecipes {
	chosen := chosenRecipes{}
	for _, r := range recipes {
		if form.Has(r.field(r.asks[0])) {
			chosen[r.name] = answers{}
			for _, name := range r.asks {
				chosen[r.name][name] = strings.TrimSpace(form.Get(r.field(name)))
			}
		}
	}
	return chosen
}

// toggle removes a recipe, or adds it with the first of each choice. It returns the ID to focus.
func (chosen chosenRecipes) toggle(name string) (focus string) {
	at := slices.IndexFunc(recipes, func(r recipe) bool { return r.name == name })
	if at < 0 || chosen[name] != nil {
		delete(chosen, name)
		return "recipe-" + name
	}
	chosen[name] = answers{}
	for _, asked := range recipes[at].asks {
		if choices := questions[asked].choices; choices != nil {
			chosen[name][asked] = choices[0].value
		}
	}
	return recipes[at].field(recipes[at].asks[0])
}

// A narrowing is what all the recipes ask of a selection together, so their order plays no part.
type narrowing struct {
	engine.Selection
	// only and without are globs for a file's name.
	only, without string
	// A file must lie below all of these folders: the fixed ones at their places,
	// with * between them, and the floating ones anywhere.
	fixed    []string
	floating [][]string
}

// narrow returns a selection with the recipes applied.
func (chosen chosenRecipes) narrow(s engine.Selection) (engine.Selection, error) {
	n := narrowing{Selection: s}
	for _, r := range recipes {
		if in := chosen[r.name]; in != nil {
			if err := r.apply(&n, in); err != nil {
				return s, fmt.Errorf("%s: %w", r.label, err)
			}
		}
	}
	var err error
	n.Globs, err = n.globs()
	return n.Selection, err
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

// addDates asks for date tokens and a window. A range such as {2026..} would also take numeric IDs.
func (n *narrowing) addDates(in answers) error {
	if _, err := time.Parse(time.DateOnly, in["from"]); err != nil {
		return errors.New("choose the first day")
	}
	n.ModifiedAfter, n.ModifiedBefore = in["from"], ""
	if in["through"] != "" {
		last, err := time.Parse(time.DateOnly, in["through"])
		if err != nil || in["through"] < in["from"] {
			return errors.New("choose a last day that is not before the first")
		}
		n.ModifiedBefore = last.AddDate(0, 0, 1).Format(time.DateOnly)
	}
	if hasDateTokens(n.Selection) {
		return nil
	}
	return n.addFolders(strings.Split(in["style"], "/"), in["depth"])
}

// hasDateTokens reports whether a selection says where the date of each of its files is.
func hasDateTokens(s engine.Selection) bool {
	undated := func(glob string) bool { return !isNegation(glob) && !strings.Contains(glob, "{YYYY}") }
	return strings.Contains(s.Wildcard, "{YYYY}") || len(s.Globs) > 0 && !slices.ContainsFunc(s.Globs, undated)
}

func (n *narrowing) addPartition(key, value, depth string) error {
	if value = strings.TrimPrefix(value, key+"="); key == "" || value == "" || strings.Contains(key+value, "/") {
		return errors.New("give the two sides of a folder's name, such as region=EU, without slashes")
	}
	return n.addFolders([]string{pattern.Quote(key) + "=" + pattern.Quote(value)}, depth)
}

func (n *narrowing) addFolders(folders []string, depth string) error {
	if n.Alias != "" || n.Wildcard != "" {
		return errors.New("a wildcard's files lie directly in their folder; remove this recipe, and for dates use “Modified after”")
	}
	if depth == anyDepth {
		n.floating = append(n.floating, folders)
		return nil
	}
	var fits bool
	if n.fixed, fits = placeAt(n.fixed, folders, strings.Count(depth, "/")); !fits {
		return errors.New("another recipe's folders lie at that depth; choose how far down these are from the ticked folder")
	}
	return nil
}

// placeAt puts folders in a path at a depth, if it has only * there.
func placeAt(path, folders []string, depth int) (placed []string, fits bool) {
	placed = slices.Clone(path)
	for len(placed) < depth+len(folders) {
		placed = append(placed, "*")
	}
	fits = !slices.ContainsFunc(placed[depth:depth+len(folders)], func(name string) bool { return name != "*" })
	copy(placed[depth:], folders)
	return placed, fits
}

// arrangements returns each way to put the floating folders among and below the fixed ones.
func arrangements(fixed []string, below string, floating [][]string) (all []string) {
	if len(floating) == 0 {
		return []string{strings.Join(append(slices.Clone(fixed), below), "/")}
	}
	for i, folders := range floating {
		rest := slices.Delete(slices.Clone(floating), i, i+1)
		all = append(all, arrangements(fixed, below+anyDepth+strings.Join(folders, "/")+"/", rest)...)
		for depth := range fixed {
			if placed, fits := placeAt(fixed, folders, depth); fits {
				all = append(all, arrangements(placed, below, rest)...)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (n *narrowing) globs() (globs []string, err error) {
	// A wildcard's files can only be subtracted from: a glob that selects would bring in others.
	subtract := n.Alias != "" || n.Wildcard != ""
	needsFolders := len(n.fixed)+len(n.floating) > 0
	for i, glob := range n.Globs {
		head, tail, deep := splitAtDepth(glob)
		switch {
		case isNegation(glob) || !needsFolders && n.only == "":
			globs = append(globs, glob)
		case !deep && needsFolders:
			return n.Globs, invalid.Fieldf("", "glob %d has no ** for a recipe's folders to go in; add one, as in logs/**/*.csv", i+1)
		case !deep:
			globs, subtract = append(globs, glob), true
		default:
			if subtract = subtract || tail != ""; tail == "" && n.only != "" {
				tail = "/" + n.only
			}
			for _, folders := range arrangements(n.fixed, "", n.floating) {
				globs = append(globs, head+folders+"**"+tail)
			}
		}
	}
	if subtract && n.only != "" {
		globs = append(globs, "!**/!("+n.only+")")
	}
	if n.without != "" {
		globs = append(globs, "!**/"+n.without)
	}
	return globs, nil
}

// splitAtDepth returns what comes before and after a glob's last **. A glob that names a folder ends in one.
func splitAtDepth(glob string) (head, tail string, ok bool) {
	if name := glob[strings.LastIndexByte(glob, '/')+1:]; !strings.ContainsAny(name, `*?[({\.`) {
		return strings.TrimSuffix(glob, "/") + "/", "", true
	}
	at := strings.LastIndex("/"+glob+"/", "/**/")
	if at < 0 {
		return "", "", false
	}
	return glob[:at], glob[at+2:], true
}

func isNegation(glob string) bool {
	return strings.HasPrefix(glob, "!") && !strings.HasPrefix(glob, "!(")
}
