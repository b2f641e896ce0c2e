package sql

import (
	"regexp"
	"strings"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
)

// resolve finds the table that the user means. Where case matters, Orders is the
// table orders if only that exists, as it is to PostgreSQL without quotes.
func (c *session) resolve(table string) (dialect.Name, error) {
	bare := quotedPart.ReplaceAllString(table, "$1$2")
	typed, err := c.qualify(bare)
	if err != nil || c.traits.FoldsCase || bare != table || bare == strings.ToLower(bare) {
		return typed, err
	}
	if found, err := c.describe(typed); found != nil || err != nil {
		return typed, err
	}
	lower, err := c.qualify(strings.ToLower(bare))
	if err != nil {
		return typed, err
	}
	if found, err := c.describe(lower); found == nil {
		return typed, err
	}
	return lower, nil
}

// quotedPart is a schema or a table in SQL's quotes, with the dot before it.
var quotedPart = regexp.MustCompile("(^|\\.)[\"`]([^\"`.]+)[\"`]")

// CheckName returns, as an [*invalid.Field], what can be found wrong with a table's name without its database.
func CheckName(table string, hasSchemas bool) error {
	_, err := splitName(quotedPart.ReplaceAllString(table, "$1$2"), hasSchemas)
	return err
}

func splitName(table string, hasSchemas bool) (dialect.Name, error) {
	name := dialect.Name{Table: table}
	if before, after, qualified := strings.Cut(table, "."); qualified && hasSchemas {
		if name = (dialect.Name{Schema: before, Table: after}); before == "" || strings.Contains(after, ".") {
			return name, invalid.Fieldf("table", "%q is not NAME or SCHEMA.NAME", table)
		}
	}
	switch {
	case name.Table == "" || ledger.Escape(table) != table:
		return name, invalid.Fieldf("table", "%q is not a name for a table", table)
	case strings.HasPrefix(strings.ToLower(name.Table), ownPrefix):
		return name, invalid.Fieldf("table", "names that begin with %s are sluice's own; choose another", ownPrefix)
	}
	return name, nil
}

// qualify gives a table's name its schema.
func (c *session) qualify(table string) (dialect.Name, error) {
	name, err := splitName(table, !c.traits.NoSchemas)
	switch {
	case err != nil:
	case c.shorten(name.Table) != name.Table || c.shorten(name.Schema) != name.Schema:
		return name, invalid.Fieldf("table", "this database allows a name %d bytes; choose a shorter one", c.traits.MaxName)
	case name.Schema == "":
		name.Schema, err = c.Schema(c.ctx, c.conn, name.Table)
	}
	return name, err
}
