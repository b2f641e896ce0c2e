package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/option"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
)

// asLabel spells a remedy as a page shows it.
func asLabel(r remedy.Remedy) string {
	switch {
	case r.Field != "":
		return strings.ToLower(fieldInWords(r.Field))
	case r.Command == "skip": // the option of that name is about lines
		return "“Skip file” in the ledger"
	case slices.Contains([]string{"forget", "unload", "relocate"}, r.Command):
		return "“" + capital(r.Command) + "” in the ledger"
	case r.Command != "":
		return r.String()
	case r.Value == "":
		return "“" + labelOf(r.Option) + "”"
	case remedy.IsWord(r.Value):
		return "“" + labelOf(r.Option) + "” set to " + r.Value
	}
	return "“" + labelOf(r.Option) + "” set to “" + r.Value + "”"
}

// forPage words texts that the service has stored, with the remedies that they name.
func forPage(text string, remedies []remedy.Remedy) string {
	return remedy.Respell(text, remedies, asLabel)
}

// runNotices returns what a run has to say, apart from the failures that its list of files shows.
func runNotices(run catalog.Run) (bad, notes []string) {
	if run.Error != "" {
		bad = append(bad, forPage(run.Error, run.Remedies))
	}
	if run.Waiting != nil {
		notes = append(notes, "Waiting for "+run.Waiting.For)
	}
	for _, fault := range run.Summary.Faults {
		if alike := fault.Alike(); fault.File == "" || alike != "" || len(run.Summary.Templates) > 0 {
			bad = append(bad, strings.TrimSuffix(forPage(fault.String(), run.Summary.Remedies)+"; "+alike, "; "))
		}
	}
	for _, note := range run.Summary.Notes {
		notes = append(notes, forPage(note, run.Summary.Remedies))
	}
	return bad, notes
}

// helpOf returns an option's help, which is ours and so names others only by their flags.
func helpOf(o option.Option) string {
	words := strings.Split(o.Doc, " ")
	for i, word := range words {
		if flag := strings.Trim(word, "(),;."); strings.HasPrefix(flag, "--") {
			words[i] = strings.Replace(word, flag, "“"+capital(strings.ReplaceAll(flag[2:], "-", " "))+"”", 1)
		}
	}
	return capital(strings.Join(words, " "))
}

// labelOf returns the label of the field that has this name in JSON.
func labelOf(name string) string { return capital(option.Words(name, " ")) }

// hasCaret reports whether a message points into a pattern, and so needs a fixed-width font.
func hasCaret(message string) bool { return strings.Contains(message, " ^\n") }

// wording splits an error into the name of the form field at fault, if any, and the problem.
func wording(err error) (field, text string) {
	if mistake, ok := errors.AsType[*invalid.Field](err); ok && mistake.Path != "" {
		return mistake.Path, remedy.Message{Text: mistake.Problem, Remedies: mistake.Named}.Spell(asLabel)
	}
	return "", capital(remedy.Of(err).Spell(asLabel))
}

// fieldWords and itemWords are for the fields, and the items of lists, that a page does not call by their names in JSON.
var (
	fieldWords = map[string]string{"url": "URL", "expect": "alert"}
	itemWords  = map[string]string{"transferEntity": "path", "pathNames": "name", "globs": "glob", "layout": "field"}
)

// fieldInWords turns transferEntity[0].dateFormat into "Path 1, date format".
func fieldInWords(field string) string {
	var words strings.Builder
	for part := range strings.SplitSeq(strings.TrimPrefix(field, editorPrefix), ".") {
		name, index, _ := strings.Cut(strings.TrimSuffix(part, "]"), "[")
		if n, err := strconv.Atoi(index); err == nil {
			fmt.Fprintf(&words, "%s %d, ", cmp.Or(itemWords[name], name), n+1)
		} else {
			words.WriteString(cmp.Or(fieldWords[name], option.Words(name, " ")) + " ")
		}
	}
	return capital(strings.TrimRight(words.String(), ", "))
}
