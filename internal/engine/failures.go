package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"
)

// maxNamedOthers is how many of the other files that have a fault are named.
const maxNamedOthers = 3

// A Failure names a file or folder, and what went wrong with it.
type Failure struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

// String names the file once, whether or not the error does.
func (f Failure) String() string {
	if strings.Contains(f.Error, f.File) {
		return f.Error
	}
	return f.File + ": " + f.Error
}

// A Fault is one cause of failure: the first file that had it, and how many did.
type Fault struct {
	Failure
	// Kind is the same for errors that differ only in their file and their numbers.
	Kind  string `json:"kind"`
	Files int64  `json:"files"`
	// Others names a few more of the files.
	Others []string `json:"others,omitempty"`
}

func faultOf(f Failure) Fault {
	cause := f.Error
	if f.File != "" {
		cause = strings.NewReplacer(f.File, "", path.Base(f.File), "").Replace(cause)
	}
	cause = strings.Join(strings.FieldsFunc(cause, unicode.IsDigit), "0")
	return Fault{Failure: f, Kind: fmt.Sprintf("%016x", xxh3.HashString(cause)), Files: 1}
}

// Alike says how many more files have the fault, or returns "" if none does.
func (f Fault) Alike() string {
	more := f.Files - 1
	switch {
	case more == 0:
		return ""
	case len(f.Others) == 0:
		return "and " + Count(more, "more error") + " like it"
	case more > int64(len(f.Others)):
		return fmt.Sprintf("and %s with the same error, such as %s", Count(more, "more file"), strings.Join(f.Others, ", "))
	}
	return fmt.Sprintf("and %s with the same error: %s", Count(more, "more file"), strings.Join(f.Others, ", "))
}

func (s *Summary) list(failure Failure) {
	if len(s.Failures) < maxListed {
		s.Failures = append(s.Failures, failure)
	}
}

func (s *Summary) addFault(more Fault) {
	i := slices.IndexFunc(s.Faults, func(f Fault) bool { return f.Kind == more.Kind })
	if i < 0 {
		if len(s.Faults) < maxListed {
			s.Faults = append(s.Faults, more)
		}
		return
	}
	f := &s.Faults[i]
	if f.Files += more.Files; more.File != "" && len(f.Others) < maxNamedOthers {
		others := slices.Concat(f.Others, []string{more.File}, more.Others) // a copy of the summary may share the old ones
		f.Others = others[:min(len(others), maxNamedOthers)]
	}
}
