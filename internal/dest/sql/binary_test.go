package sql

import (
	"fmt"
	"slices"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

func TestCopyTakesAnyBytes(t *testing.T) {
	onEach(t, func(r *rig) {
		want := []string{"", "\x00\xff\t\n\\N", "\xc3\\", "é"}
		use(r, r.URL, func(c *session, _ func(string) string) error {
			name, err := c.resolve("t")
			r.Must(err)
			columns := []dialect.Column{c.define("n", integerType), c.define("data", column.Type{Kind: column.Binary})}
			r.Must(c.create(name, columns))
			r.Must(c.insertRecords(name, columns, len(want), func(i int) []any { return []any{new(int64(i)), &want[i]} }))
			var got []string
			var data []byte
			r.Must(c.each(fmt.Sprintf("SELECT data FROM %s ORDER BY n", c.traits.Table(name)), nil, []any{&data}, func() { got = append(got, string(data)) }))
			if !slices.Equal(got, want) {
				r.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	})
}
