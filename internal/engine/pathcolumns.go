package engine

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// hiveNull is how Hive and Spark name the partition of rows that have no value.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// labels returns the columns that a key gives under pathColumns: one for each
// key=value folder and each capture, and _date and _hour for the date tokens.
func (p *part) labels(key string) (labels []dest.Label) {
	if !p.hasPathColumns() {
		return nil
	}
	// A capture beats a folder, and a folder those above it.
	set := func(name, value string) {
		labels = slices.DeleteFunc(labels, func(l dest.Label) bool { return strings.EqualFold(l.Column, name) })
		labels = append(labels, dest.Label{Column: name, Value: value})
	}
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
		set(name, value)
	}
	for _, capture := range p.whole.Captures(key) {
		set(capture.Name, capture.Text)
	}
	if period, ok := p.whole.Date(key); ok {
		labels = append(labels, dest.Label{Column: "_date", Value: period.Start.Format(time.DateOnly)})
		if period.Tokens == 4 { // year, month, day and hour
			labels = append(labels, dest.Label{Column: "_hour", Value: strconv.Itoa(period.Start.Hour())})
		}
	}
	return labels
}

// mayGiveLabels reports whether some key that a selection takes could give a column.
func mayGiveLabels(opts pattern.Options, selection *pattern.Pattern) bool {
	all := strings.Join(slices.Concat(opts.Paths, opts.Globs, []string{opts.Wildcard}), "/")
	if len(selection.CaptureNames()) > 0 || strings.Contains(all, "{YYYY}") || strings.Contains(all, "=") {
		return true
	}
	// An archive gives _member.
	names := orAll(opts.Globs)
	if opts.Wildcard != "" {
		names = []string{opts.Wildcard}
	}
	if slices.ContainsFunc(names, mayNameArchive) {
		return true
	}
	// What is left is a key=value folder that the globs do not spell out.
	return opts.Wildcard == "" && slices.ContainsFunc(orAll(opts.Globs), func(glob string) bool {
		folders, name := path.Split(glob)
		return !leavesOut(glob) && (strings.ContainsAny(folders, "*?[({") || strings.Contains(name, "**") || !strings.ContainsAny(name, "*?["))
	})
}

func leavesOut(glob string) bool {
	return strings.HasPrefix(glob, "!") && !strings.HasPrefix(glob, "!(") && !strings.HasPrefix(glob, "!!")
}

// mayNameArchive is false if a glob or wildcard ends in an extension that no archive has.
func mayNameArchive(glob string) bool {
	glob = strings.ToLower(strings.TrimSuffix(glob, "$"))
	extension := path.Ext(glob)
	return !leavesOut(glob) && (extension == "" || strings.ContainsAny(extension, "*?[]{}()+") ||
		slices.ContainsFunc([]string{"zip", "tar", "tgz", "pgp", "gpg", "asc"}, func(kind string) bool { return strings.Contains(glob, "."+kind) }))
}

// checkPathColumns refuses to ask a path for columns that it cannot give.
func checkPathColumns(e Entity, opts pattern.Options, selection *pattern.Pattern) error {
	const advice = "name a part of the path, as in {region:*}_{YYYY}{MM}{DD}.csv, or select from key=value folders"
	switch {
	case !e.hasPathColumns() || e.Member != "" && len(e.ReplaceBy) == 0 || mayGiveLabels(opts, selection):
		return nil
	case e.PathColumns:
		return invalid.Fieldf("pathColumns", "the selection gives no column; "+advice)
	}
	return invalid.Fieldf("replaceBy", "takes columns from each file's path, and the selection gives none; "+advice)
}
