package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	exitEmpty  = 3
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// A usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit prints a command's error and returns its exit status.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	field, isField := errors.AsType[*invalid.Field](err)
	_, isUsage := errors.AsType[usageError](err)
	_, isDocument := errors.AsType[*engine.DocumentError](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, engine.ErrEmpty):
		if len(remedy.Of(err).Remedies) > 0 { // the summary does not say which entry
			a.say("sluice: %v", err)
		}
		return exitEmpty
	case errors.Is(err, errReported):
	case isField && !isUsage && (a.spell == nil || strings.HasPrefix(field.Path, "schedule")):
		a.say("sluice: %s", &invalid.Field{Path: flagFor(cmd, field.Path), Problem: field.Problem})
		return exitUsage
	case isField || isUsage || isDocument:
		a.say("sluice: %s", a.words(err))
		return exitUsage
	case ctx.Err() != nil:
		a.say("sluice: interrupted")
	default:
		a.say("sluice: %s", a.words(err))
	}
	return exitFailed
}

// words returns an error's text, with its options as the user would write them.
func (a *app) words(err error) string {
	if a.spell == nil {
		return err.Error()
	}
	return remedy.Of(err).Spell(a.spell)
}

// flagFor returns what the user typed to set a field of the transfer: a flag,
// or nothing where the problem already quotes the argument.
func flagFor(cmd *cobra.Command, path string) string {
	part, rest, _ := strings.Cut(path, ".")
	if part, _, _ = strings.Cut(part, "["); slices.Contains([]string{"transferEntity", "datastore", "destination", "schedule"}, part) {
		path = rest
	}
	name, _, _ := strings.Cut(strings.ReplaceAll(path, "[", "."), ".")
	if name == "url" {
		return ""
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if field := flag.Annotations[fieldAnnotation]; flag.Name == name || len(field) > 0 && field[0] == name {
			if rest := strings.TrimPrefix(path, name); strings.Contains(rest, ".") {
				path = "--" + flag.Name + " " + rest
			} else {
				path = "--" + flag.Name
			}
		}
	})
	return path
}
