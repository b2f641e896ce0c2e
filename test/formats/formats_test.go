// Package formats_test opens what earlier versions stored. Each archive in
// testdata holds a state folder, two databases and a Parquet table as one version
// left them, and the folder of the same name has one archive for each story.
// Never replace what has been released; add the next beside it:
//
//	SLUICE_BINARY=/path/to/sluice go test ./test/formats -run Write -write NAME
package formats_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/servers"
)

var write = flag.String("write", "", "write this version's fixture, as testdata/`NAME`.zip")

func TestWrite(t *testing.T) {
	if *write == "" {
		t.Skip("-write NAME writes a fixture")
	}
	binary := servers.Sluice(t)
	s := newSite(t)
	s.binary = binary
	s.put("appended.csv", "id,amount,due\n1,\"1,50\",25/09/2025\n")
	s.put("changed.csv", "id,amount,due\n2,\"2,50\",26/09/2025\n")
	s.put("ragged.csv", "id,amount,due\n3\n")
	s.put("skipped.csv", "id,amount,due\n4\n")
	s.put("é 1.csv", "id,amount,due\n5,\"5,50\",27/09/2025\n")
	s.must(0, "cp", source, "s3://copies/")
	for _, table := range tables {
		s.must(1, table.load()...)
		s.must(0, "skip", table.url, "--table", table.name, "skipped.csv")
	}

	s.token = s.readJSON(s.must(0, "token", "create", "kept", "--json")).Token
	stop := s.serve()
	datastore := s.call("POST", "datastores", `{"name": "vendor", "url": "`+source+`", "wildcards": {"all.csv": "[a-z.]{1,}$"},
		"credentials": {"accessKeyId": "`+storedKey+`", "secretAccessKey": "not-a-secret"}}`).ID
	s.call("POST", "datastores/"+datastore+"/scan", `{"save": true}`)
	share := s.call("POST", "shares", `{"name": "partner", "datastore": "`+datastore+`", "destination": {"url": "s3://served/"}}`).ID
	transfer := s.call("POST", "shares/"+share+"/transfers", `{"name": "daily", "transferEntity": [{"alias": "all.csv"}]}`).ID
	s.awaitRun(s.call("POST", "transfers/"+transfer+"/runs", "{}").ID)
	stop()
	s.save(*write + ".zip")
}

// eachFixture runs a test on a fresh copy of every fixture.
func eachFixture(t *testing.T, name string, test func(*site)) {
	paths, err := filepath.Glob(filepath.Join(testdata, "*.zip"))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures: ", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSpace(filepath.Base(path)+" "+name), func(t *testing.T) {
			s := newSite(t)
			s.restore(path)
			test(s)
		})
	}
}

func TestFolderLedgerGoesOn(t *testing.T) {
	eachFixture(t, "", func(s *site) {
		s.wantCounts(s.must(0, "cp", source, "s3://copies/", "--json"), counts{Selected: 5})
		s.put("changed.csv", "other")
		s.sim.Bucket("in").Delete("appended.csv")
		s.wantCounts(s.must(0, "cp", source, "s3://copies/", "--json", "--mirror"), counts{Selected: 4, Delivered: 1, Replaced: 1, Deleted: 1})
		if s.sim.Bucket("copies").Get("appended.csv") != nil {
			s.Error("the mirror no longer knows its own copy")
		}
	})
}

func TestTablesGoOn(t *testing.T) {
	for _, table := range tables {
		eachFixture(t, table.url+" "+table.name, func(s *site) {
			s.wantCounts(s.must(1, table.load()...), counts{Selected: 5, Skipped: 1, Failed: 1})

			// The stored hash shows which file has only grown. The stored columns
			// say how to read the new one's date and amount, and the stored keys that it is too old to win.
			s.put("appended.csv", "id,amount,due\n1,\"1,50\",25/09/2025\n6,\"6,50\",28/09/2025\n")
			s.put("changed.csv", "id,amount,due\n2,\"2,75\",26/09/2025\n")
			s.put("ragged.csv", "id,amount,due\n3,\"3,50\",29/09/2025\n")
			s.clock = s.clock.AddDate(-1, 0, 0)
			s.put("new.csv", "id,amount,due\n5,\"7,250\",04/09/2025\n8,\"8,250\",04/09/2025\n")
			want := counts{Selected: 6, Skipped: 1, Delivered: 4, Replaced: 2}
			rows := []string{"1 1.5 09-25", "2 2.75 09-26", "3 3.5 09-29", "5 5.5 09-27", "5 7.25 09-04", "6 6.5 09-28", "8 8.25 09-04"}
			if table.upserts {
				rows = append(rows[:4], rows[5:]...)
			} else if !table.isParquet() {
				want.SupersededRows = 1
			}
			s.wantCounts(s.must(0, table.load()...), want)
			if got := s.rows(table); got != strings.Join(rows, ", ") {
				s.Errorf("the table holds %s, want %q", got, rows)
			}
		})
	}
}

func TestServiceGoesOn(t *testing.T) {
	eachFixture(t, "", func(s *site) {
		defer s.serve()()
		only := func(path string) reply {
			items := s.call("GET", path, "").Items
			if len(items) != 1 {
				s.Fatalf("%s lists %+v", path, items)
			}
			return items[0]
		}
		datastore, share, transfer, run := only("datastores"), only("shares"), only("transfers"), only("runs")
		if names := datastore.Name + " " + share.Name + " " + transfer.Name; names != "vendor partner daily" {
			s.Errorf("the records are named %s", names)
		}
		if files := s.call("GET", "runs/"+run.ID+"/files", "").Items; run.Status != catalog.Succeeded || run.Summary.Delivered != 4 || len(files) != 4 {
			s.Errorf("the old run is %+v, with the files %+v", run, files)
		}
		if changes := s.call("POST", "datastores/"+datastore.ID+"/scan", "{}").Changes; len(changes) > 0 {
			s.Errorf("the saved scan differs: %s", changes)
		}

		s.put("new.csv", "id\n9\n")
		s.requireKey(storedKey)
		if next := s.awaitRun(s.call("POST", "transfers/"+transfer.ID+"/runs", "{}").ID); next.Summary != (counts{Selected: 5, Delivered: 1}) {
			s.Errorf("the next run did %+v", next.Summary)
		}
	})
}

func TestNewerFormatsAreRefused(t *testing.T) {
	const everyLedger = "state/ledgers/*.sqlite"
	for _, c := range []struct {
		name, files, change string
		command             []string
	}{
		{"ledger", everyLedger, "UPDATE sluice_ledger_format SET version = 999", []string{"cp", source, "s3://copies/"}},
		{"ledger, to read", everyLedger, "UPDATE sluice_ledger_format SET version = 999", []string{"history", "s3://copies/"}},
		{"Parquet", everyLedger, `UPDATE sluice_ledger_destinations SET settings = '{"version": 999, "schema": 0}'`, tables[0].load()},
		{"SQLite", "tables.sqlite", "UPDATE _sluice_tables SET format = 999, state = 'unknown'", tables[1].load()},
		{"DuckDB", "tables.duckdb", "UPDATE _sluice_tables SET format = 999, state = 'unknown'", tables[3].load()},
		{"catalog", catalogFile, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)", []string{"token", "list"}},
	} {
		eachFixture(t, c.name, func(s *site) {
			paths, _ := filepath.Glob(c.files)
			for _, path := range paths {
				_, err := s.database(path).Exec(c.change)
				s.check(err)
			}
			s.closeDatabases()
			s.put("new.csv", "id\n9\n")
			before := s.objects()
			if status, _, message := s.sluice(c.command...); status != 1 || !strings.Contains(message, "999") || !strings.Contains(message, "upgrade sluice") {
				s.Errorf("status %d: %s", status, message)
			}
			if after := s.objects(); len(after) != len(before) {
				s.Errorf("it wrote %d files", len(after)-len(before))
			}
		})
	}
}

// The fixtures have to work in any checkout, and must not tell of the one that wrote them.
func TestFixturesNameNoMachine(t *testing.T) {
	eachFixture(t, "", func(s *site) {
		for _, name := range s.files() {
			content, err := os.ReadFile(name)
			s.check(err)
			for _, trace := range []string{"127.0.0.1", "/tmp/", "TestWrite"} {
				if strings.Contains(string(content), trace) {
					s.Errorf("%s holds %q", name, trace)
				}
			}
		}
	})
}

// counts are those of a summary.
type counts struct{ Selected, Skipped, Delivered, Replaced, SupersededRows, Failed, Deleted int }

func (s *site) wantCounts(summary string, want counts) {
	s.Helper()
	var got counts
	if s.check(json.Unmarshal([]byte(summary), &got)); got != want {
		s.Errorf("the run did %+v, want %+v", got, want)
	}
}
