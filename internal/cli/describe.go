package cli

import "github.com/spf13/pflag"

// FlagGroups returns the headings under which help lists flags, in order.
func FlagGroups() []string { return groupOrder[:] }

// FlagGroup returns a flag's heading, or "" if it is its command's own.
func FlagGroup(flag *pflag.Flag) string { return annotation(flag, groupAnnotation) }

// FlagField returns the JSON name of the field that a flag sets, or "".
func FlagField(flag *pflag.Flag) string { return annotation(flag, fieldAnnotation) }

func annotation(flag *pflag.Flag, name string) string {
	if values := flag.Annotations[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
