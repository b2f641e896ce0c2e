package web

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/option"
)

// commandLineTerms finds quoted text, which is the user's and stays as it is, and
// the terms that a page has its own words for. A flag comes with the word after it.
var commandLineTerms = regexp.MustCompile(`"(?:[^"\\]|\\.)*"` + "|`sluice (?:forget|skip)`|without --no-dot|(?:[;,]| or) pass\\b" +
	`|\btransferEntity\[\d+\](?:\.\w+)*|(?:^|[ (])--[a-z-]+(?: (?:'(?:[^']|'\\'')*'|[\w=/][\w=/.-]*))?`)

var pageTerms = strings.NewReplacer("`sluice forget`", "“Forget” in the ledger", "`sluice skip`", "“Skip” in the ledger",
	"without --no-dot", "with “Dot” ticked", " pass", " use")

// forPage rewrites one of the engine's messages, which name flags, to name form
// fields. Flags that no form has, such as --allow-path, stay.
func forPage(message string) string {
	if hasCaret(message) {
		return message
	}
	return commandLineTerms.ReplaceAllStringFunc(message, func(term string) string {
		switch {
		case term[0] == '"':
			return term
		case strings.HasPrefix(term, "transferEntity"):
			return strings.ToLower(fieldInWords(term))
		case strings.HasPrefix(strings.TrimLeft(term, " ("), "--"):
			return flagAsField(term)
		}
		return pageTerms.Replace(term)
	})
}

// flagAsField turns --date-format dmy into “Date format” set to dmy.
func flagAsField(term string) string {
	before, rest, _ := strings.Cut(term, "--")
	flag, word, _ := strings.Cut(rest, " ")
	options := option.All(&engine.Entity{})
	at := slices.IndexFunc(options, func(o option.Option) bool { return o.Flag == flag })
	if at < 0 {
		return term
	}
	field := before + "“" + labelOf(options[at].Name) + "”"
	switch {
	case word == "":
		return field
	case word[0] == '\'': // a form needs no shell quotes
		return field + " set to “" + strings.ReplaceAll(word[1:len(word)-1], `'\''`, "'") + "”"
	case isValue(options[at], word):
		return field + " set to " + word
	}
	return field + " " + word
}

// isValue tells a flag's value from the next word of the sentence.
func isValue(o option.Option, word string) bool {
	return o.Name == "null" || word == "none" || slices.Contains(o.Choices(), word) || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz.") != ""
}

// sentence is forPage for a message that stands alone.
func sentence(message string) string { return capital(forPage(message)) }

// labelOf returns the label of the field that has this name in JSON.
func labelOf(name string) string { return capital(option.Words(name, " ")) }

// hasCaret reports whether a message points into a pattern, and so needs a fixed-width font.
func hasCaret(message string) bool { return strings.Contains(message, " ^\n") }

// wording splits an error into the name of the form field at fault, if any, and the problem.
func wording(err error) (field, text string) {
	if mistake, ok := errors.AsType[*invalid.Field](err); ok && mistake.Path != "" {
		return mistake.Path, forPage(mistake.Problem)
	}
	return "", sentence(err.Error())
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
