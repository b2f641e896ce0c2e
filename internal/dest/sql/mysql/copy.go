package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"

	"example.com/sluice/internal/load"

	driver "github.com/go-sql-driver/mysql"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

// A warning is how LOAD DATA LOCAL reports a value that it cut short or a row
// that it left out. It never fails over data.
type warning string

func (w warning) Error() string { return string(w) }

// Copy uses LOAD DATA LOCAL where the server allows it, and otherwise INSERT.
func (d *database) Copy(ctx context.Context, conn *sql.Conn, table dialect.Name, columns []dialect.Column, rows dialect.Source) error {
	if !d.localFiles {
		value := func(_ dialect.Column, v *column.Vector, i int) (any, error) {
			if v.Type.Kind == column.Binary {
				return append([]byte{}, v.Text(i)...), nil
			}
			return string(spell(nil, v, i)), nil
		}
		return dialect.Inserter{Traits: d.traits, MaxValues: 4000, Value: value}.Copy(ctx, conn, table, columns, rows)
	}
	for parts := newSplitter(d.traits, columns, rows); parts.peek(); {
		if err := d.loadData(ctx, conn, table, parts.next()); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) loadData(ctx context.Context, conn *sql.Conn, table dialect.Name, p part) error {
	body := dialect.Stream(p.rows, nil, nil, dialect.TabSeparated(spell))
	defer body.Close()
	name := rand.Text()
	driver.RegisterReaderHandler(name, func() io.Reader { return body })
	defer driver.DeregisterReaderHandler(name)
	_, err := conn.ExecContext(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 %s",
		name, d.traits.Table(table), d.fields(p)))
	if err != nil {
		return err
	}
	var level, code, message string
	if err := dialect.Each(ctx, conn, "SHOW WARNINGS LIMIT 1", nil, []any{&level, &code, &message}, func() {}); err != nil || message == "" {
		return err
	}
	return warning(message)
}

// fields ends a LOAD DATA statement. Binary values come as hex, since MySQL 8 checks
// that all of the stream is UTF-8.
func (d *database) fields(p part) string {
	fields, set := make([]string, len(p.columns)), p.set
	for i, c := range p.columns {
		if fields[i] = d.traits.Name(c.Name); c.Type.Kind != column.Binary {
			continue
		}
		if set == "" {
			set = " SET "
		} else {
			set += ", "
		}
		fields[i], set = fmt.Sprint("@sluice_", i), fmt.Sprintf("%s%s = UNHEX(@sluice_%d)", set, fields[i], i)
	}
	return "(" + strings.Join(fields, ", ") + ")" + set
}

func spell(dst []byte, v *column.Vector, i int) []byte {
	switch v.Type.Kind {
	case column.Boolean:
		return strconv.AppendInt(dst, v.Ints[i], 10)
	case column.Binary:
		return hex.AppendEncode(dst, v.Text(i))
	case column.TimestampTZ:
		dst = v.AppendText(dst, i)
		return dst[:len(dst)-len("+00:00")] // the session is in UTC
	}
	return load.AppendShort(dst, v, i)
}
