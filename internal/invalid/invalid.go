// Package invalid describes a mistake in one field of a user's input, so that
// each interface can point at it in its own way: a flag, a line or a JSON path.
package invalid

import (
	"errors"
	"fmt"
	"strings"
)

// A Field is a mistake in one field.
type Field struct {
	// Path is the field's JSON path, such as transferEntity[0].globs[2].
	Path string
	// Problem says what is wrong and what to do.
	Problem string
}

func (f *Field) Error() string {
	if f.Path == "" {
		return f.Problem
	}
	return f.Path + ": " + f.Problem
}

// Fieldf returns a [*Field] with a formatted problem.
func Fieldf(path, format string, args ...any) error {
	return &Field{Path: path, Problem: fmt.Sprintf(format, args...)}
}

// Under places err below the field at path. It returns nil for nil.
func Under(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Field](err); ok {
		return &Field{Path: strings.Trim(path+"."+inner.Path, "."), Problem: inner.Problem}
	}
	return &Field{Path: path, Problem: err.Error()}
}
