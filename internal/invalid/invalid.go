// Package invalid describes a mistake in one field of a user's input, so that
// each interface can point at it in its own way: a flag, a line or a JSON path.
package invalid

import (
	"errors"
	"strings"

	"example.com/sluice/internal/remedy"
)

// A Field is a mistake in one field.
type Field struct {
	// Path is the field's JSON path, such as transferEntity[0].globs[2].
	Path string
	// Problem says what is wrong and what to do.
	Problem string
	// Named has the remedies that Problem names.
	Named []remedy.Remedy
}

// Remedies implements [remedy.Carrier].
func (f *Field) Remedies() []remedy.Remedy { return f.Named }

func (f *Field) Error() string {
	if f.Path == "" {
		return f.Problem
	}
	return f.Path + ": " + f.Problem
}

// Fieldf returns a [*Field] with a formatted problem.
func Fieldf(path, format string, args ...any) error {
	problem := remedy.Sprintf(format, args...)
	return &Field{Path: path, Problem: problem.Text, Named: problem.Remedies}
}

// Under places err below the field at path. It returns nil for nil.
func Under(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Field](err); ok {
		return &Field{Path: strings.Trim(path+"."+inner.Path, "."), Problem: inner.Problem, Named: inner.Named}
	}
	return &Field{Path: path, Problem: err.Error(), Named: remedy.Of(err).Remedies}
}
