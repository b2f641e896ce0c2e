package main

import (
	"bytes"
	"strings"
)

// A page is Markdown that is being written.
type page struct{ bytes.Buffer }

func (p *page) paragraph(text string) { p.WriteString("\n" + text + "\n") }

// table writes nothing if there are no rows.
func (p *page) table(heads []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	line := func(cells []string) {
		for _, cell := range cells {
			p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		p.WriteString("|\n")
	}
	p.WriteString("\n")
	line(heads)
	p.WriteString(strings.Repeat("|---", len(heads)) + "|\n")
	for _, row := range rows {
		line(row)
	}
}

func code(text string) string { return "`" + text + "`" }

func link(text, heading string) string {
	return "[" + text + "](#" + strings.ReplaceAll(strings.ToLower(heading), " ", "-") + ")"
}

// prose sets as code the words of a help text that Markdown would otherwise change.
func prose(text string) string {
	var b strings.Builder
	for text != "" {
		end := strings.IndexAny(text+" ", " \n")
		word := strings.TrimRight(text[:end], ",;.:")
		if !strings.Contains(word, "(") {
			word = strings.TrimRight(word, ")")
		}
		if strings.ContainsAny(word, `*_[<\~$^{`) || strings.HasPrefix(word, "--") {
			b.WriteString(code(word))
		} else {
			b.WriteString(word)
		}
		end = min(end+1, len(text))
		b.WriteString(text[len(word):end])
		text = text[end:]
	}
	return b.String()
}
