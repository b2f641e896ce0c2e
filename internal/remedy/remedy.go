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
	"strings"

	"example.com/sluice/internal/option"
	"example.com/sluice/internal/shell"
)

// A Remedy is an option to set or a command to run.
type Remedy struct {
	// Option is the field's name in JSON. Value, if set, is what to try.
	Option string `json:"option,omitempty"`
	Value  string `json:"value,omitempty"`
	// Command is a command of sluice's, such as forget.
	Command string `json:"command,omitempty"`
}

// Option names an option without a value to try.
func Option(name string) Remedy { return Remedy{Option: name} }

// Set names an option and the value to try.
func Set(name, value string) Remedy { return Remedy{Option: name, Value: value} }

// Command names one of sluice's commands.
func Command(name string) Remedy { return Remedy{Command: name} }

// String spells the remedy for a shell.
func (r Remedy) String() string {
	if r.Command != "" {
		return "`sluice " + r.Command + "`"
	}
	flag := "--" + option.Words(r.Option, "-")
	if r.Value == "" {
		return flag
	}
	return flag + " " + shell.Word(r.Value)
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
		}
	}
	return rest + spelled
}
