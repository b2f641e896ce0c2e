package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/scan"
)

// printScan writes a scan for a person to read. Its writer keeps any error.
func printScan(out io.Writer, r *scan.Result) {
	for _, g := range r.Aliases {
		printGroup(out, g, "wildcard")
	}
	const maxGroups = 25 // of each kind of group, so that the aliases stay in sight
	more := r.MoreLoose
	for _, groups := range [][]scan.Group{r.Proposals, r.Loose} {
		for i, g := range groups {
			if i < maxGroups {
				printGroup(out, g, "proposed")
			} else {
				more += g.Files
			}
		}
	}
	if more > 0 {
		fmt.Fprintf(out, "and %s with no alias; --json lists more\n\n", engine.Count(more, "more file"))
	}
	for _, folder := range r.Folders {
		fmt.Fprintln(out, inline(folder))
	}
	for _, c := range r.Conflicts {
		fmt.Fprintf(out, "conflict: %s is claimed by %s\n", inline(c.File), inline(strings.Join(c.Aliases, " and ")))
	}
	if r.MoreConflicts > 0 {
		fmt.Fprintf(out, "and %s\n", engine.Count(r.MoreConflicts, "more conflict"))
	}
}

func printGroup(out io.Writer, g scan.Group, wildcardLabel string) {
	line := func(label, text string) { fmt.Fprintf(out, "  %-9s %s\n", label, inline(text)) }
	fmt.Fprintf(out, "%s: %s, %s\n", inline(g.Name), engine.Count(g.Files, "file"), engine.Size(g.Bytes))
	if g.Wildcard != "" {
		line(wildcardLabel, g.Wildcard)
	}
	if f := g.Newest; f != nil && f.Path == g.Name {
		line("modified", f.Modified.Format(time.RFC3339))
	} else if f != nil {
		line("newest", f.Path+", modified "+f.Modified.Format(time.RFC3339))
	}
	for _, note := range g.Sample.Notes {
		line("note", note)
	}
	if g.Sample.Problem != "" {
		line("problem", g.Sample.Problem)
	}
	if len(g.Sample.Members) == 0 {
		printSample(out, g.Sample.Columns, g.Sample.Rows)
	}
	for _, m := range g.Sample.Members {
		if line("member", m.Name); m.Problem != "" && m.Problem != g.Sample.Problem {
			line("problem", m.Problem)
		}
		printSample(out, m.Columns, m.Rows)
	}
	fmt.Fprintln(out)
}

// printSample gives each column a line, so that a wide file still fits.
func printSample(out io.Writer, columns []scan.Column, rows [][]*string) {
	const maxWidth = 30
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, c := range columns {
		fmt.Fprintf(table, "    %s\t%s", inline(c.Name), c.Type)
		for _, row := range rows {
			value := []rune("null")
			if row[i] != nil {
				value = []rune(*row[i])
			}
			if len(value) > maxWidth {
				value = append(value[:maxWidth-1], '…')
			}
			fmt.Fprintf(table, "\t%s", inline(string(value)))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}

// inline makes text from a file safe to show within one line.
func inline(text string) string { return strings.ReplaceAll(printable(text), "\n", `\n`) }
