package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

// Retype builds the table anew, since SQLite cannot alter a column. Its indexes
// and triggers are kept.
func (d database) Retype(ctx context.Context, conn *sql.Conn, name dialect.Name, from dialect.Column, to column.Type, clearValues bool) error {
	const draft = "_sluice_retyped"
	var definition, kind, statement string
	var dependents []string
	err := dialect.Each(ctx, conn, "SELECT type, sql FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL",
		[]any{name.Table}, []any{&kind, &statement}, func() {
			if kind == "table" {
				definition = statement
			} else {
				dependents = append(dependents, statement)
			}
		})
	if err != nil {
		return err
	}
	table, err := d.Describe(ctx, conn, name)
	if err != nil {
		return err
	}
	// Editing the stored definition keeps whatever the user has added to it.
	quoted := traits.Name(from.Name)
	_, columns, _ := strings.Cut(strings.Replace(definition, traits.Name(name.Table), "", 1), "(")
	if !strings.Contains(columns, quoted+" "+from.Declared) {
		return fmt.Errorf("column %q is not as sluice made it; change its type to %s yourself", from.Name, d.TypeName(to))
	}
	columns = strings.Replace(columns, quoted+" "+from.Declared, quoted+" "+d.TypeName(to), 1)
	values := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		switch values[i] = traits.Name(c.Name); {
		case c.Name == from.Name && clearValues:
			values[i] = "NULL"
		case c.Name == from.Name:
			values[i] += padding(from.Type, to)
		}
	}
	names := traits.Names("", table.Columns)
	if table.RowNumber != "" { // the ledger has the numbers of each file's rows
		names, values = table.RowNumber+", "+names, append([]string{table.RowNumber}, values...)
	}
	// The legacy way of renaming leaves views of the table as they are.
	for _, statement := range append([]string{
		"CREATE TABLE " + draft + " (" + columns,
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", draft, names, strings.Join(values, ", "), traits.Table(name)),
		"DROP TABLE " + traits.Table(name),
		"PRAGMA legacy_alter_table = ON",
		"ALTER TABLE " + draft + " RENAME TO " + traits.Name(name.Table),
	}, dependents...) {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// padding returns what spells a stored value as one of the wider type.
func padding(from, to column.Type) string {
	switch {
	case from.Kind == column.Date && to.Kind == column.Timestamp:
		return " || ' 00:00:00'"
	case to.Kind != column.Decimal || to.Scale <= from.Scale:
		return ""
	case from.Scale == 0:
		return " || '." + strings.Repeat("0", to.Scale) + "'"
	}
	return " || '" + strings.Repeat("0", to.Scale-from.Scale) + "'"
}
