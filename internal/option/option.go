// Package option reads the struct tags of a transfer's options, so that flags,
// form fields and the API's fields cannot drift apart.
package option

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// An Option is one field of a struct of options.
type Option struct {
	// Name is the field's name in JSON, and Doc its help text.
	Name, Doc string
	// Flag is empty if the field has no flag. Short is its one-letter form.
	Flag, Short string
	// Value can be set.
	Value reflect.Value
}

// All returns the documented fields of a struct, and of those that it embeds.
func All[Options any](options *Options) []Option {
	value := reflect.ValueOf(options).Elem()
	fields := fieldsOf(value.Type())
	all := make([]Option, len(fields))
	for i, field := range fields {
		all[i] = field.Option
		all[i].Value = value.FieldByIndex(field.index)
	}
	return all
}

// A tagged field is an Option without its Value.
type tagged struct {
	Option
	index []int
}

// taggedByType saves reading tags again, as a service would at each poll.
var taggedByType sync.Map

func fieldsOf(options reflect.Type) (all []tagged) {
	if known, ok := taggedByType.Load(options); ok {
		return known.([]tagged)
	}
	for _, field := range reflect.VisibleFields(options) {
		o := Option{Doc: field.Tag.Get("doc")}
		o.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		switch o.Flag, o.Short, _ = strings.Cut(field.Tag.Get("flag"), ","); o.Flag {
		case "":
			o.Flag = Words(o.Name, "-")
		case "-":
			o.Flag = ""
		}
		if o.Doc != "" {
			all = append(all, tagged{o, field.Index})
		}
	}
	taggedByType.Store(options, all)
	return all
}

// Named returns the option that has this name in JSON. There must be one.
func Named[Options any](options *Options, name string) Option {
	all := All(options)
	return all[slices.IndexFunc(all, func(o Option) bool { return o.Name == name })]
}

// Words turns modifiedAfter into lower-case words with a separator between them.
func Words(camel, separator string) string {
	var b strings.Builder
	for _, r := range camel {
		if unicode.IsUpper(r) {
			b.WriteString(separator)
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

var choices = map[string]string{
	"mode": "append upsert replace", "orderBy": "modified name", "onChange": "replace keep fail ignore", "schema": "evolve strict", "names": "keep snake",
	"format": "csv tsv fixed json parquet avro xlsx lines cloudtrail w3c alb s3-access vpc-flow combined", "dateFormat": "dmy mdy", "decimalMark": "point comma", "layoutUnit": "characters bytes",
	"escape": "backslash",
}

// Choices returns the values to offer for an option that has few.
func (o Option) Choices() []string { return strings.Fields(choices[o.Name]) }

// ListsColumns reports whether commas separate the option's values. In any other
// list a comma is text.
func (o Option) ListsColumns() bool {
	return slices.Contains([]string{"key", "replaceBy", "columns", "drop", "hash"}, o.Name)
}

// ListsTexts reports whether the option is one of those other lists. It goes by
// the name, as a remedy has nothing else.
func (o Option) ListsTexts() bool {
	return slices.Contains([]string{"globs", "pathNames", "null", "where", "partitionBy"}, o.Name)
}

// IsMap reports, by its name, whether the option's values are NAME=VALUE.
func (o Option) IsMap() bool { return o.Name == "type" || o.Name == "rename" }

// Texts returns the option's values as a user would type them. An option that is
// not set has none, and nor has one that is not text, a number or a list of texts.
func (o Option) Texts() (texts []string) {
	if o.Value.IsZero() {
		return nil
	}
	switch value := o.Value.Interface().(type) {
	case string:
		return []string{value}
	case int:
		return []string{strconv.Itoa(value)}
	case []string:
		return value
	case map[string]string:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, name+"="+value[name])
		}
	}
	return texts
}

// Add takes one of the values that [Option.Texts] returns.
func (o Option) Add(text string) (err error) {
	switch target := o.Value.Addr().Interface().(type) {
	case *string:
		*target = text
	case *int:
		if *target, err = strconv.Atoi(text); err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
	case *[]string:
		*target = append(*target, text)
	case *map[string]string:
		at := strings.LastIndexByte(text, '=')
		if at < 1 {
			return errors.New("write it as NAME=VALUE")
		}
		if _, rest, _ := strings.Cut(text[:at], "="); strings.Contains(rest, ",") {
			return errors.New("give one NAME=VALUE at a time, not a list")
		}
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[text[:at]] = text[at+1:]
	}
	return nil
}
