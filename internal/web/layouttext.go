package web

import (
	"encoding/csv"
	"fmt"
	"strings"

	"example.com/sluice/internal/format"
	"example.com/sluice/internal/option"
)

// layoutText writes a fixed-width layout with a field on each line, and its options in their order.
func layoutText(layout []format.Field) string {
	var text strings.Builder
	lines := csv.NewWriter(&text)
	for _, f := range layout {
		var values []string
		for _, o := range option.All(&f) {
			values = append(values, strings.Join(o.Texts(), ""))
		}
		for len(values) > 1 && values[len(values)-1] == "" {
			values = values[:len(values)-1]
		}
		_ = lines.Write(values) // a Builder does not fail
	}
	lines.Flush()
	return text.String()
}

// parseLayout reads what layoutText writes.
func parseLayout(text string) ([]format.Field, error) {
	reader := csv.NewReader(strings.NewReader(strings.TrimSpace(text)))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, true
	lines, err := reader.ReadAll()
	var layout []format.Field
	for n, values := range lines {
		var f format.Field
		options := option.All(&f)
		if len(values) < 3 || len(values) > len(options) {
			return nil, fmt.Errorf("field %d: write its name, start and width with commas between them, as in amount,11,8", n+1)
		}
		for i, value := range values {
			if value = strings.TrimSpace(value); value == "" {
				continue
			}
			if err := options[i].Add(value); err != nil {
				return nil, fmt.Errorf("field %d, %s: %w", n+1, options[i].Name, err)
			}
		}
		layout = append(layout, f)
	}
	return layout, err
}
