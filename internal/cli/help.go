package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// groupAnnotation notes on a flag what it is for.
const groupAnnotation = "group"

// The groups of flags. Those in none come last, under a heading of their own.
const (
	forSelecting  = "Which files"
	forTable      = "Table"
	forColumns    = "Columns"
	forReading    = "How files are read"
	forDelivering = "Delivery"
	forPolling    = "Polling"
)

var groupOrder = [...]string{forSelecting, forTable, forColumns, forReading, forDelivering, forPolling}

// inGroup puts flags in a group, if the command has them.
func inGroup(cmd *cobra.Command, group string, names ...string) {
	for _, name := range names {
		_ = cmd.Flags().SetAnnotation(name, groupAnnotation, []string{group})
	}
}

// groupedFlags is the part of a command's help that lists its own flags.
func groupedFlags(cmd *cobra.Command) string {
	const width = 110
	sets := make([]pflag.FlagSet, len(groupOrder)+1)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		at := len(groupOrder)
		if group := FlagGroup(flag); group != "" {
			at = slices.Index(groupOrder[:], group)
		}
		if cmd.LocalFlags().Lookup(flag.Name) != nil {
			sets[at].AddFlag(flag)
		}
	})
	var sections []string
	for i := range sets {
		if !sets[i].HasAvailableFlags() {
			continue
		}
		title := "Flags"
		if i < len(groupOrder) {
			title = groupOrder[i]
		} else if len(sections) > 0 {
			title = "Other flags"
		}
		sections = append(sections, title+":\n"+strings.TrimRight(sets[i].FlagUsagesWrapped(width), " \n"))
	}
	return strings.Join(sections, "\n\n")
}

// groupHelp has every command's help list its flags by what they are for.
func groupHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.NewReplacer(
		"Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}", "{{groupedFlags .}}",
		".FlagUsages ", ".FlagUsagesWrapped 110 ",
	).Replace(root.UsageTemplate()))
}
