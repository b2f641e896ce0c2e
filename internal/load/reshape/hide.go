package reshape

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/remedy"
)

// hidden stands for text of a file that may hold a dropped or hashed value.
const hidden = "(hidden)"

// Hides reports whether any column is dropped or hashed, so that a file's own text must not be shown.
func (p *Plan) Hides() bool {
	return p != nil && slices.ContainsFunc(p.mentions, func(m mention) bool { return m.hides() })
}

// hideRecords forgets the text of the rows. One that is rejected later is then given
// by the columns that are left. Of one that could not be split, nothing can be kept.
func hideRecords(b *column.Batch) {
	b.Records = b.Records[:0]
	for _, bad := range b.Bad {
		problem := hide(remedy.Message{Text: bad.Problem, Remedies: bad.Named})
		bad.Problem, bad.Named, bad.Raw, bad.Known = problem.Text, problem.Remedies, hidden, nil
	}
}

// HideError returns a reader's error without the text that it quotes from the file. It
// still matches what err does, but what it wraps must not be shown.
func (p *Plan) HideError(err error) error {
	if err == nil || eof.Reached(err) || !p.Hides() {
		return err
	}
	if message := hide(remedy.Of(err)); message.Text != err.Error() {
		return &hiddenError{message, err}
	}
	return err
}

// HideNotes returns a reader's notes without the text that they quote from the file.
func (p *Plan) HideNotes(notes []remedy.Message) []remedy.Message {
	if !p.Hides() {
		return notes
	}
	var shown []remedy.Message
	for _, note := range notes {
		shown = append(shown, hide(note))
	}
	return shown
}

type hiddenError struct {
	message remedy.Message
	cause   error
}

func (e *hiddenError) Error() string             { return e.message.Text }
func (e *hiddenError) Remedies() []remedy.Remedy { return e.message.Remedies }
func (e *hiddenError) Unwrap() error             { return e.cause }

// hide works on the finished text, and keeps only what it knows to be safe. So it also
// covers the messages of libraries, and those of a reader that is yet to be written.
func hide(m remedy.Message) remedy.Message {
	var text strings.Builder
	rest, remedies := m.Text, slices.Clone(m.Remedies)
	for i, r := range remedies {
		if !describesShape(r.Option) {
			remedies[i].Value = ""
			rest = strings.Replace(rest, r.String(), remedies[i].String(), 1)
		}
	}
	for _, r := range remedies { // a value that is kept may be a quote
		if before, after, found := strings.Cut(rest, r.String()); found {
			text.WriteString(hideQuotes(before) + r.String())
			rest = after
		}
	}
	return remedy.Message{Text: text.String() + hideQuotes(rest), Remedies: remedies}
}

// describesShape reports whether an option's values never come from the rows of a file.
func describesShape(option string) bool {
	switch option {
	case "comment", "delimiter", "encoding", "escape", "format", "headerRows", "layoutUnit", "member", "quote", "records", "sheet", "skip":
		return true
	}
	return false
}

// hideQuotes replaces each string in double quotes, but for names and punctuation.
func hideQuotes(text string) string {
	var shown strings.Builder
	for {
		at := strings.IndexByte(text, '"')
		if at < 0 {
			return shown.String() + text
		}
		shown.WriteString(text[:at])
		quoted, err := strconv.QuotedPrefix(text[at:])
		if err != nil { // there is no telling where it ends
			return shown.String() + hidden
		}
		if value, _ := strconv.Unquote(quoted); introducesName(text[:at]) || isMark(value) {
			shown.WriteString(quoted)
		} else {
			shown.WriteString(hidden)
		}
		text = text[at+len(quoted):]
	}
}

func introducesName(before string) bool {
	return slices.ContainsFunc([]string{"column ", "member ", "sheet "}, func(noun string) bool { return strings.HasSuffix(before, noun) })
}

func isMark(value string) bool {
	return len(value) == 1 && !unicode.In(rune(value[0]), unicode.Letter, unicode.Digit)
}
