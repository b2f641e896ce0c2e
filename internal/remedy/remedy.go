// Package remedy lets an error or a note name the option that would help, as
// data. Its text spells the option as a flag, and any other interface respells it
// as a field or a label with [Message.Spell].
//
//	remedy.Errorf("line %d has too few fields; pass %v", line, remedy.Option("fillShortRows"))
package remedy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/sluice/internal/option"
	"example.com/sluice/internal/shell"
)

// A Remedy is an option to set or a command to run.
type Remedy struct {
	// Option is the field's name in JSON. Value, if set, is what to try.
	Option string `json:"option,omitempty"`
	Value  string `json:"value,omitempty"`
	// Command is a command of sluice's, such as forget. Value then has its arguments, if any.
	Command string `json:"command,omitempty"`
	// Field is the JSON path of a part of a transfer that the text points to.
	Field string `json:"field,omitempty"`
}

// Option names an option without a value to try.
func Option(name string) Remedy { return Remedy{Option: name} }

// Set names an option and the value to try.
func Set(name, value string) Remedy { return Remedy{Option: name, Value: value} }

// Command names one of sluice's commands.
func Command(name string) Remedy { return Remedy{Command: name} }

// Field points to a part of a transfer, such as transferEntity[0].
func Field(path string) Remedy { return Remedy{Field: path} }

// String spells the remedy for a shell.
func (r Remedy) String() string {
	switch {
	case r.Field != "":
		return r.Field
	case r.Command != "":
		return "`" + strings.TrimSpace("sluice "+r.Command+" "+r.Value) + "`"
	case r.Option == "dot": // the one flag that turns its option off
		return "--no-dot"
	}
	flag := "--" + option.Words(r.Option, "-")
	if r.Value == "" {
		return flag
	}
	return flag + " " + shell.Word(r.Value)
}

// AsField spells a remedy for a transfer that is written as YAML or JSON.
func AsField(r Remedy) string {
	switch {
	case r.Option == "":
		return r.String()
	case r.Value == "":
		return "`" + r.Option + "`"
	}
	return "`" + r.Option + ": " + fieldValue(option.Option{Name: r.Option}, r.Value) + "`"
}

// fieldValue writes a flag's value as the text, list or map that its field takes.
func fieldValue(o option.Option, value string) string {
	at := strings.LastIndexByte(value, '=')
	switch {
	case o.IsMap() && at > 0:
		return "{" + strconv.Quote(value[:at]) + ": " + strconv.Quote(value[at+1:]) + "}"
	case o.ListsColumns():
		names := strings.Split(value, ",")
		for i, name := range names {
			names[i] = strconv.Quote(name)
		}
		return "[" + strings.Join(names, ", ") + "]"
	case o.ListsTexts():
		return "[" + strconv.Quote(value) + "]"
	case !IsWord(value):
		return strconv.Quote(value)
	}
	return value
}

// IsWord reports whether a value can stand in a sentence without quotes.
func IsWord(value string) bool {
	return !strings.ContainsFunc(value, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}

// A Message is text for the user, with the remedies that it names, in order.
type Message struct {
	Text     string   `json:"text"`
	Remedies []Remedy `json:"remedies,omitempty"`
}

func (m Message) String() string { return m.Text }

// Sprintf formats a message, and keeps the remedies among its arguments, also
// those of errors and of other messages.
func Sprintf(format string, args ...any) Message {
	return Message{fmt.Sprintf(format, args...), among(args)}
}

// Errorf is [fmt.Errorf] for an error that names remedies.
func Errorf(format string, args ...any) error {
	return &withRemedies{fmt.Errorf(format, args...), among(args)}
}

// Err returns the message as an error.
func (m Message) Err() error { return &withRemedies{errors.New(m.Text), m.Remedies} }

// A Carrier is an error that names remedies: all that its text does.
type Carrier interface {
	error
	Remedies() []Remedy
}

type withRemedies struct {
	error
	remedies []Remedy
}

func (e *withRemedies) Unwrap() error      { return e.error }
func (e *withRemedies) Remedies() []Remedy { return e.remedies }

// Of returns an error's text and remedies, however it has been wrapped.
func Of(err error) Message {
	if err == nil {
		return Message{}
	}
	return Message{err.Error(), within(err)}
}

func within(err error) (remedies []Remedy) {
	switch err := err.(type) { //nolint:errorlint // this is the walk of the tree
	case Carrier:
		return err.Remedies()
	case interface{ Unwrap() error }:
		return within(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			remedies = append(remedies, within(inner)...)
		}
	}
	return remedies
}

func among(args []any) (remedies []Remedy) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case Remedy:
			remedies = append(remedies, arg)
		case Message:
			remedies = append(remedies, arg.Remedies...)
		case error:
			remedies = append(remedies, within(arg)...)
		}
	}
	return remedies
}

// Spell returns the text with each remedy in another interface's words. It works
// from the end, since advice follows the user's own text, which must stay as it is.
func (m Message) Spell(spell func(Remedy) string) string {
	rest, spelled := m.Text, ""
	for _, r := range slices.Backward(m.Remedies) {
		flag := r.String()
		if at := strings.LastIndex(rest, flag); at >= 0 {
			rest, spelled = rest[:at], spell(r)+rest[at+len(flag):]+spelled
			if before, ok := strings.CutSuffix(rest, " pass "); ok { // only a flag is passed
				rest = before + " use "
			}
		}
	}
	return rest + spelled
}

// Respell is [Message.Spell] for text that has been spelled with [AsField], as all
// that the service stores is. The text need not name every one of the remedies.
func Respell(text string, remedies []Remedy, spell func(Remedy) string) string {
	var pairs []string
	for _, r := range remedies {
		pairs = append(pairs, AsField(r), spell(r))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
