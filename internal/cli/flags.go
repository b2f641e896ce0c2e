package cli

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/transfer"
)

// fieldAnnotation notes on a flag which JSON field it sets.
const fieldAnnotation = "field"

// choices has the values that a shell offers for a field's flag.
var choices = map[string]string{
	"mode": "append upsert replace", "orderBy": "modified name", "onChange": "replace keep fail ignore", "schema": "evolve strict",
	"format": "csv tsv fixed json parquet xlsx lines", "dateFormat": "dmy mdy", "decimalMark": "point comma", "layoutUnit": "characters bytes",
}

// bindOptions gives a command one flag for each documented field of a struct of
// options, so that flags and the API's fields cannot drift apart.
func bindOptions[Options any](cmd *cobra.Command, options *Options) {
	for field, value := range reflect.ValueOf(options).Elem().Fields() {
		if field.Tag.Get("doc") != "" && field.Tag.Get("flag") != "-" {
			bindField(cmd, field, value)
		}
	}
}

// bindOption is bindOptions for the one field that has this name in Go.
func bindOption[Options any](cmd *cobra.Command, options *Options, name string) {
	field, _ := reflect.TypeFor[Options]().FieldByName(name)
	bindField(cmd, field, reflect.ValueOf(options).Elem().FieldByName(name))
}

func bindField(cmd *cobra.Command, field reflect.StructField, value reflect.Value) {
	jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	name, short, _ := strings.Cut(field.Tag.Get("flag"), ",")
	if name == "" {
		name = kebab(jsonName)
	}
	flags, usage := cmd.Flags(), field.Tag.Get("doc")
	switch target := value.Addr().Interface().(type) {
	case *string:
		flags.StringVarP(target, name, short, "", usage)
	case *int:
		flags.IntVarP(target, name, short, 0, usage)
	case *bool:
		flags.BoolVarP(target, name, short, false, usage)
	case *[]string:
		if jsonName == "key" || jsonName == "columns" { // lists of columns; a comma in anything else is text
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
		flags.Func(name, usage+"; repeat for several", func(s string) error { return setPair(target, s) })
	case *[]format.Field:
		flags.Func(name, "a JSON or YAML `file` with "+usage, func(path string) (err error) {
			*target, err = transfer.ReadLayout(path)
			return err
		})
	default:
		panic(fmt.Sprintf("no kind of flag for %s %s", field.Name, field.Type))
	}
	_ = flags.SetAnnotation(name, fieldAnnotation, []string{jsonName})
	if values, ok := choices[jsonName]; ok {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(strings.Fields(values), cobra.ShellCompDirectiveNoFileComp))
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

func setPair(pairs *map[string]string, text string) error {
	at := strings.LastIndexByte(text, '=')
	if at < 1 {
		return errors.New("write it as NAME=VALUE")
	}
	if *pairs == nil {
		*pairs = map[string]string{}
	}
	(*pairs)[text[:at]] = text[at+1:]
	return nil
}

// kebab turns modifiedAfter into modified-after.
func kebab(camel string) string {
	var b strings.Builder
	for _, r := range camel {
		if unicode.IsUpper(r) {
			b.WriteByte('-')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
