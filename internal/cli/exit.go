package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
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
		return exitEmpty
	case errors.Is(err, errReported):
	case isField:
		a.say("sluice: %s", &invalid.Field{Path: flagFor(cmd, field.Path), Problem: field.Problem})
		return exitUsage
	case isUsage || isDocument:
		a.say("sluice: %v", err)
		return exitUsage
	case ctx.Err() != nil:
		a.say("sluice: interrupted")
	default:
		a.say("sluice: %v", err)
	}
	return exitFailed
}

// flagFor returns what the user typed to set a field of the transfer: a flag,
// or nothing where the problem already quotes the argument.
func flagFor(cmd *cobra.Command, path string) string {
	path = regexp.MustCompile(`^(transferEntity\[\d+\]|datastore|destination|schedule)\.?`).ReplaceAllString(path, "")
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
