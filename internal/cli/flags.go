package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/option"
)

// fieldAnnotation notes on a flag which JSON field it sets.
const fieldAnnotation = "field"

// bindOptions gives a command one flag for each documented field of a struct of
// options, so that flags and the API's fields cannot drift apart.
func bindOptions[Options any](cmd *cobra.Command, group string, options *Options) {
	for _, o := range option.All(options) {
		if o.Flag != "" {
			bindField(cmd, o)
			inGroup(cmd, group, o.Flag)
		}
	}
}

// bindOption is bindOptions for the one field that has this name in JSON.
func bindOption[Options any](cmd *cobra.Command, group string, options *Options, name string) {
	o := option.Named(options, name)
	bindField(cmd, o)
	inGroup(cmd, group, o.Flag)
}

// bindLatest gives --latest and its order to a command that has no tables.
func bindLatest(cmd *cobra.Command, e *engine.Entity) {
	bindOption(cmd, forSelecting, e, "latest")
	cmd.Flag("latest").Usage = "take only the newest file or, with date tokens, the files of the newest period"
	bindOrder(cmd, e)
}

// bindOrder gives --order-by to a command that has it only for --latest.
func bindOrder(cmd *cobra.Command, e *engine.Entity) {
	bindOption(cmd, forSelecting, e, "orderBy")
	cmd.Flag("order-by").Usage = "which file is the newest, for --latest: modified or name"
}

func bindField(cmd *cobra.Command, o option.Option) {
	flags, name, short, usage := cmd.Flags(), o.Flag, o.Short, o.Doc
	switch target := o.Value.Addr().Interface().(type) {
	case *string:
		flags.StringVarP(target, name, short, "", usage)
	case *int:
		flags.IntVarP(target, name, short, 0, usage)
	case *bool:
		flags.BoolVarP(target, name, short, false, usage)
	case *[]string:
		if o.ListsColumns() {
			flags.StringSliceVarP(target, name, short, nil, usage)
		} else {
			flags.StringArrayVarP(target, name, short, nil, usage)
		}
	case **bool: // on by default, so the flag turns it off
		flags.BoolFunc(name, "wildcards do not match a leading dot", func(s string) error {
			off, err := strconv.ParseBool(s)
			*target = new(!off)
			return err
		})
	case *map[string]string:
		flags.Func(name, usage+"; repeat for several", o.Add)
	case *[]format.Field:
		flags.Func(name, "a JSON or YAML `file` with "+usage, func(path string) (err error) {
			*target, err = engine.ReadLayout(path)
			return err
		})
	default:
		panic(fmt.Sprintf("no kind of flag for %s %s", o.Name, o.Value.Type()))
	}
	_ = flags.SetAnnotation(name, fieldAnnotation, []string{o.Name})
	if values := o.Choices(); len(values) > 0 {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
}

// suggestFlag adds to the error for an unknown flag the one that was likely meant.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	typed, _, _ := strings.Cut(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), "=")
	if meant, ok := invalid.Nearest(typed, names); ok {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}
