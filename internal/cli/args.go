// Package cli is the command line. Results go to standard output, and progress,
// summaries and hints to standard error.
package cli

import (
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
