// Package cli is the command line. Results go to standard output, and progress,
// summaries and hints to standard error.
package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// needs checks a command's arguments against their names, so that a mistake
// says what is missing.
func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usagef("%s needs %s", cmd.Name(), strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && checkRequired(cmd) != nil: // its value was probably given without it
			return checkRequired(cmd)
		case len(args) > 0 && len(names) == 0:
			return usagef("%s takes no arguments, only flags", cmd.Name())
		case len(args) > len(names):
			return usagef("%s takes %s, but got %d arguments; put globs in quotes, so that the shell leaves them alone",
				cmd.Name(), strings.Join(names, " and "), len(args))
		}
		return nil
	}
}

// checkRequired names the required flags that were left out, and shows where they go.
func checkRequired(cmd *cobra.Command) error {
	var missing []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if len(flag.Annotations[cobra.BashCompOneRequiredFlag]) > 0 && !flag.Changed {
			missing = append(missing, "--"+flag.Name)
		}
	})
	if len(missing) == 0 {
		return nil
	}
	return usagef("%s needs %s, as in: sluice %s", cmd.Name(), strings.Join(missing, " and "), cmd.Use)
}

// checkNotEmpty refuses an empty value, as from a shell variable that is not set,
// where going on without the flag would take more files or skip a safeguard.
func checkNotEmpty(cmd *cobra.Command) error {
	for _, name := range []string{"wildcard", "path", "source", "marker", "pgp-signer", "delete-when", "sequence"} {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains(values, "") {
			return usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// refuseRepeats guards the flags that take one value, but that a user may well repeat to
// mean both. The last would win, and files or rows would be left out without a word.
func refuseRepeats(cmd *cobra.Command) {
	const entries = "for several, write a transfer with an entry for each"
	for name, advice := range map[string]string{
		"wildcard": "for several patterns, repeat -g", "member": "for several, write one glob such as {a.csv,b.csv}",
		"sheet": entries, "records": entries, "table": entries, "marker": entries,
		"to": "run the command once for each", "source": "run the command once for each",
		"delete-when": "", "sequence": "", "comment": "", "done-marker": "", "manifest": "", "archive-to": "",
		"pgp-key": "put all the keys in one file", "pgp-signer": "put all the keys in one file",
		"filename": "put the files in one folder",
	} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Value.Type() == "string" {
			flag.Value = singleValue{flag.Value, advice}
		}
	}
}

// A singleValue refuses a second value that differs from its first.
type singleValue struct {
	pflag.Value
	advice string
}

func (v singleValue) Set(text string) error {
	if v.String() != "" && v.String() != text {
		return errors.New(strings.TrimSuffix("it takes one value, and has been given another already; "+v.advice, "; "))
	}
	return v.Value.Set(text)
}
