package engine

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/pattern"
)

// hiveNull is how Hive and Spark name the partition of rows that have no value.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// pathLabels returns the columns that a key gives: one for each key=value
// folder, and _date and _hour for the date tokens of the glob that selected it.
func pathLabels(p *pattern.Pattern, key string) []dest.Label {
	var labels []dest.Label
	for folder := range strings.SplitSeq(path.Dir(key), "/") {
		name, value, ok := strings.Cut(folder, "=")
		if !ok || name == "" {
			continue
		}
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		if value == hiveNull {
			value = ""
		}
		// The folder nearest to the file wins.
		labels = slices.DeleteFunc(labels, func(l dest.Label) bool { return strings.EqualFold(l.Column, name) })
		labels = append(labels, dest.Label{Column: name, Value: value})
	}
	if period, ok := p.Date(key); ok {
		labels = append(labels, dest.Label{Column: "_date", Value: period.Start.Format(time.DateOnly)})
		if period.Tokens == 4 { // year, month, day and hour
			labels = append(labels, dest.Label{Column: "_hour", Value: strconv.Itoa(period.Start.Hour())})
		}
	}
	return labels
}
