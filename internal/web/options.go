package web

import (
	"cmp"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/option"
)

// menuDefaults says what an empty value means, for each option that has a menu.
var menuDefaults = map[string]string{
	"mode": "append", "orderBy": "modified", "onChange": "replace", "schema": "evolve", "layoutUnit": "characters",
	"format": "by file extension", "decimalMark": "from the data", "escape": "none", "names": "keep",
}

var formatLabels = map[string]string{
	"csv": "CSV", "tsv": "TSV", "fixed": "Fixed width", "json": "JSON", "xlsx": "Excel", "lines": "Plain lines",
	"cloudtrail": "CloudTrail", "w3c": "W3C log (CloudFront, IIS)", "alb": "Load balancer log (ALB)", "s3-access": "S3 access log",
	"vpc-flow": "VPC flow log", "combined": "Combined log (Apache, nginx)",
}

func menuOf(o option.Option) []choice {
	choices := []choice{{"", capital(menuDefaults[o.Name])}}
	for _, value := range o.Choices() {
		if value != menuDefaults[o.Name] {
			choices = append(choices, choice{value, cmp.Or(formatLabels[value], capital(value))})
		}
	}
	return menuFor(choices, shown(o))
}

// menuFor makes sure that a menu offers the current value, however it is spelled.
func menuFor(choices []choice, current string) []choice {
	if slices.ContainsFunc(choices, func(c choice) bool { return c.value == current }) {
		return choices
	}
	return append(slices.Clone(choices), choice{current, capital(current)})
}

// optionsBut returns a struct's options, without those that have another place on the page.
func optionsBut[Options any](options *Options, names ...string) []option.Option {
	return slices.DeleteFunc(option.All(options), func(o option.Option) bool { return slices.Contains(names, o.Name) })
}

func anySet(options []option.Option) bool {
	return slices.ContainsFunc(options, func(o option.Option) bool { return !o.Value.IsZero() })
}

func isSwitch(o option.Option) bool {
	return o.Value.Kind() == reflect.Bool || o.Value.Kind() == reflect.Pointer
}

func takesLines(o option.Option) bool {
	return o.Value.Kind() == reflect.Map || o.Value.Kind() == reflect.Slice && !o.ListsColumns()
}

// shown returns what an option's form field holds.
func shown(o option.Option) string {
	switch value := o.Value.Interface().(type) {
	case bool:
		return pick(value, "on", "")
	case *bool:
		return pick(value == nil || *value, "on", "")
	}
	return strings.Join(o.Texts(), pick(o.ListsColumns(), ", ", "\n"))
}

// sameAsShown reports whether a field came back as it was sent. Browsers drop or
// respell line breaks.
func sameAsShown(posted, sent string) bool {
	withoutBreaks := strings.NewReplacer("\r", "", "\n", "")
	return posted == withoutBreaks.Replace(sent) || strings.ReplaceAll(posted, "\r\n", "\n") == sent
}

// readOptions sets the options whose fields, named prefix and then the option,
// differ from what the form showed. The others stay exactly as they are, so a
// value that only developer mode can write is not lost.
func readOptions[Options any](form url.Values, prefix string, showed Options, into *Options) (mistake error) {
	before := option.All(&showed)
	for i, o := range option.All(into) {
		values := form[prefix+o.Name]
		if len(values) == 0 {
			continue
		}
		if posted := values[len(values)-1]; !sameAsShown(posted, shown(before[i])) {
			mistake = cmp.Or(mistake, invalid.Under(o.Name, setOption(o, posted)))
		}
	}
	return mistake
}

func setOption(o option.Option, posted string) error {
	o.Value.SetZero()
	texts := []string{posted}
	switch {
	case o.Value.Kind() == reflect.Bool:
		o.Value.SetBool(posted != "")
	case isSwitch(o) && posted == "":
		o.Value.Set(reflect.ValueOf(new(false)))
	case o.ListsColumns():
		texts = strings.Split(posted, ",")
	case takesLines(o):
		texts = strings.Split(posted, "\n")
	}
	for _, text := range texts {
		if text != " " || o.Name != "delimiter" {
			text = strings.Trim(text, " \r")
		}
		if text == "" {
			continue
		}
		if err := o.Add(text); err != nil {
			return err
		}
	}
	return nil
}
