package crash_test

import (
	"slices"
	"sync"
	"testing"

	"example.com/sluice/internal/testkit/servers"
)

// A place is a kind of source or destination.
type place string

const (
	folder   place = "folder"
	bucket   place = "bucket"
	sftp     place = "sftp"
	duckDB   place = "duckdb"
	sqlite   place = "sqlite"
	postgres place = "postgres"
	mariaDB  place = "mariadb"
	mySQL    place = "mysql"
	iceberg  place = "iceberg"
	ftp      place = "ftp"
	parquet  place = "parquet"
)

// serverOf gives the URL of a new database, for the places that are servers.
var serverOf = map[place]func(testing.TB) string{postgres: servers.Postgres, mariaDB: servers.MariaDB, mySQL: servers.MySQL}

// A scenario is one job that a user might run every day.
type scenario struct {
	name     string
	from, to place
	// mode is that of a load.
	mode            string
	mirror, archive bool
	// large adds a file that is sent in parts, or streamed into its table.
	large bool
	// overSFTP puts a Parquet table on a server, where nothing is staged.
	overSFTP bool
	// served has the service make the second day's runs.
	served bool
	// rest puts an Iceberg table in a REST catalog.
	rest bool
	options

	mu    sync.Mutex
	clean *cleanRun
}

var scenarios = []*scenario{
	{name: "cp", from: folder, to: folder},
	{name: "cp from a bucket", from: bucket, to: folder},
	{name: "cp to a bucket", from: folder, to: bucket, large: true},
	{name: "cp between buckets", from: bucket, to: bucket},
	{name: "cp to SFTP", from: folder, to: sftp},
	{name: "cp to FTP", from: folder, to: ftp},
	{name: "mirror", from: folder, to: folder, mirror: true},
	{name: "mirror a bucket", from: bucket, to: folder, mirror: true},
	{name: "cp and archive", from: folder, to: folder, archive: true},

	{name: "append to DuckDB", from: bucket, to: duckDB, mode: "append"},
	{name: "upsert to DuckDB", from: folder, to: duckDB, mode: "upsert"},
	{name: "replace in DuckDB", from: folder, to: duckDB, mode: "replace"},
	{name: "append to SQLite and archive", from: folder, to: sqlite, mode: "append", archive: true},
	{name: "upsert to SQLite", from: bucket, to: sqlite, mode: "upsert"},
	{name: "replace in SQLite", from: folder, to: sqlite, mode: "replace"},
	{name: "append to PostgreSQL", from: folder, to: postgres, mode: "append", large: true},
	{name: "upsert to PostgreSQL", from: folder, to: postgres, mode: "upsert"},
	{name: "replace in PostgreSQL", from: bucket, to: postgres, mode: "replace"},
	{name: "append to MySQL", from: bucket, to: mySQL, mode: "append"},
	{name: "upsert to MySQL", from: folder, to: mySQL, mode: "upsert"},
	{name: "replace in MySQL", from: folder, to: mySQL, mode: "replace"},
	{name: "append to MariaDB", from: folder, to: mariaDB, mode: "append", large: true},
	{name: "append to MariaDB and archive", from: folder, to: mariaDB, mode: "append", archive: true},
	{name: "append to Iceberg", from: bucket, to: iceberg, mode: "append"},
	{name: "append to Iceberg over REST", from: folder, to: iceberg, mode: "append", rest: true},
	{name: "upsert to Iceberg over REST", from: bucket, to: iceberg, mode: "upsert", rest: true},
	{name: "serve a replace in Iceberg over REST", from: folder, to: iceberg, mode: "replace", rest: true, served: true},
	{name: "upsert to Iceberg", from: folder, to: iceberg, mode: "upsert"},
	{name: "replace in Iceberg", from: folder, to: iceberg, mode: "replace"},
	{name: "append to Parquet", from: bucket, to: parquet, mode: "append"},
	{name: "append to Parquet over SFTP", from: folder, to: parquet, mode: "append", overSFTP: true},
	{name: "append to Parquet and archive", from: folder, to: parquet, mode: "append", archive: true},

	{name: "share in a folder", from: bucket, to: folder, options: sharing},
	{name: "share in a bucket", from: folder, to: bucket, options: sharing},
	{name: "latest in SQLite", from: bucket, to: sqlite, mode: "replace", options: latest},
	{name: "latest in Iceberg", from: folder, to: iceberg, mode: "replace", options: latest},
	{name: "tables by kind in PostgreSQL", from: folder, to: postgres, mode: "append", options: byKind},
	{name: "tables by kind in DuckDB", from: folder, to: duckDB, mode: "replace", options: byKind},
	{name: "changes in PostgreSQL", from: bucket, to: postgres, mode: "upsert", options: changes},
	{name: "changes in MariaDB", from: folder, to: mariaDB, mode: "upsert", options: changes},
	{name: "changes in Iceberg", from: folder, to: iceberg, mode: "upsert", options: changes},
	{name: "replace by kind in SQLite", from: folder, to: sqlite, mode: "append", options: replaceByKind},
	{name: "replace by kind in Iceberg", from: bucket, to: iceberg, mode: "append", options: replaceByKind},
	{name: "duplicates in SQLite", from: folder, to: sqlite, mode: "replace", options: duplicates},
	{name: "duplicates in PostgreSQL", from: folder, to: postgres, mode: "append", options: duplicates},
	{name: "columns in SQLite", from: folder, to: sqlite, mode: "append", options: columns},
	{name: "partitions in Iceberg", from: folder, to: iceberg, mode: "append", options: partitions},
	{name: "partitions in Parquet", from: folder, to: parquet, mode: "append", options: partitions},

	{name: "serve a mirror", from: bucket, to: folder, mirror: true, served: true},
	{name: "serve an append to PostgreSQL", from: bucket, to: postgres, mode: "append", served: true},
	{name: "serve a replace in SQLite", from: bucket, to: sqlite, mode: "replace", served: true},
	{name: "serve an append to Parquet", from: folder, to: parquet, mode: "append", served: true},
}

func (s *scenario) loads() bool { return s.mode != "" }

// followsDeletions reports whether a file's leaving the source undoes its delivery.
func (s *scenario) followsDeletions() bool { return s.mirror || s.mode == "replace" }

// harms returns what can befall the scenario, the likelier ones more than once.
func (s *scenario) harms() []harm {
	harms := []harm{kill, kill, kill, interrupt, noSpace, fillDisk, editAndKill}
	if !s.archive { // which would move a file between the test's reading and rewriting it
		harms = append(harms, editSource)
	}
	if !s.served {
		harms = append(harms, rivalRun)
	}
	if s.from == bucket || s.to == bucket || serverOf[s.to] != nil {
		harms = append(harms, cutConnections, cutConnections)
	}
	if s.from == bucket && s.to != parquet { // whose types cannot wait: see docs/guarantees.md
		harms = append(harms, denyAccess)
	}
	return harms
}

// A cleanRun is what comes of a scenario that nothing disturbs.
type cleanRun struct {
	steps []string
	state []string
}

// cleanRun plays the scenario undisturbed, the first time that it is asked to.
func (s *scenario) cleanRun(t *testing.T) *cleanRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clean == nil {
		w := newWorld(t, s, false)
		w.editSource()
		a := w.attempt(blow{})
		if !a.succeeded {
			t.Fatalf("the clean run failed\n%s", &w.log)
		}
		if got, want := w.deliveredIDs(), s.expectedIDs(); !slices.Equal(got, want) {
			t.Fatalf("the clean run left the rows %v, want %v\n%s", got, want, &w.log)
		}
		s.clean = &cleanRun{steps: a.steps, state: w.state()}
	}
	return s.clean
}
