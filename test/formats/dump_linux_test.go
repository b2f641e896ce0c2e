package formats_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"example.com/sluice/internal/testkit/servers"
)

// dumpFile holds a server's database as SQL.
const dumpFile = "dump.sql"

func isPostgres(url string) bool { return strings.HasPrefix(url, "postgres:") }
func isMySQL(url string) bool    { return strings.HasPrefix(url, "mysql:") }

func (s *site) connect(url string) *sql.DB {
	switch {
	case isMySQL(url):
		return servers.OpenMySQL(s, url)
	case isPostgres(url):
		db, err := sql.Open("pgx", url)
		s.check(err)
		s.databases = append(s.databases, db)
		return db
	}
	return s.database(url)
}

func (s *site) execute(url, statements string) {
	s.Helper()
	_, err := s.connect(url).Exec(statements)
	s.check(err)
	s.closeDatabases()
}

// query returns each row's values with spaces between them.
func (s *site) query(url, query string) (lines []string) {
	s.Helper()
	defer s.closeDatabases()
	rows, err := s.connect(url).Query(query)
	s.check(err)
	defer rows.Close()
	columns, err := rows.Columns()
	s.check(err)
	for rows.Next() {
		values, targets := make([]string, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		s.check(rows.Scan(targets...))
		lines = append(lines, strings.Join(values, " "))
	}
	s.check(rows.Err())
	return lines
}

func (s *site) dump(url string) {
	switch {
	case isPostgres(url):
		if len(s.query(url, "SELECT 1 FROM pg_namespace WHERE nspname = 'sluice_service'")) > 0 {
			s.execute(url, `SET search_path = sluice_service; UPDATE river_job SET attempted_by = '{worker}' WHERE attempted_by IS NOT NULL;
				DELETE FROM river_job WHERE finalized_at IS NOT NULL; DELETE FROM river_leader`)
		}
		text, err := exec.Command(servers.Program(s, "pg_dump"), "--inserts", "--no-owner", url).Output()
		s.check(err)
		s.check(os.WriteFile(dumpFile, regexp.MustCompile(`(?m)^(--|\\).*\n`).ReplaceAll(text, nil), 0o666))
	case isMySQL(url):
		var text strings.Builder
		for _, table := range s.query(url, "SHOW TABLES") {
			fmt.Fprintf(&text, "%s;\n", strings.TrimPrefix(s.query(url, "SHOW CREATE TABLE "+table)[0], table+" "))
			columns := "FROM information_schema.columns WHERE table_schema = database() AND table_name = '" + table + "' ORDER BY ordinal_position"
			names := s.query(url, "SELECT concat('`', column_name, '`') "+columns) // an invisible column must be named
			quoted := s.query(url, "SELECT replace(if(data_type LIKE '%blob' OR data_type LIKE '%binary', "+
				"'ifnull(concat(\"x''\", hex(`?`), \"''\"), \"NULL\")', 'quote(`?`)'), '?', column_name) "+columns)
			for _, row := range s.query(url, "SELECT concat_ws(', ', "+strings.Join(quoted, ", ")+") FROM "+table) {
				fmt.Fprintf(&text, "INSERT INTO %s (%s) VALUES (%s);\n", table, strings.Join(names, ", "), row)
			}
		}
		s.check(os.WriteFile(dumpFile, []byte(text.String()), 0o666))
	}
}

// undump restores a server's database. Unless it is to look moved, PostgreSQL's
// tables are made to pass for the very ones that were loaded.
func (s *site) undump(url string, moved bool) {
	if !isPostgres(url) && !isMySQL(url) {
		return
	}
	dump := s.read(dumpFile)
	s.execute(url, dump)
	if isPostgres(url) && !moved && strings.Contains(dump, "_sluice_tables") {
		s.execute(url, `UPDATE _sluice_tables SET state = regexp_replace(state, '"identity":"\d+"',
			'"identity":"' || to_regclass(table_name)::oid || '"') WHERE to_regclass(table_name) IS NOT NULL`)
	}
}
