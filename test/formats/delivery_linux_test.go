package formats_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
)

func (s *site) read(name string) string {
	s.Helper()
	content, err := os.ReadFile(name)
	s.check(err)
	return string(content)
}

// write makes a local file that is newer than all before it.
func (s *site) write(name, body string) {
	s.clock = s.clock.Add(time.Hour)
	s.check(os.MkdirAll(filepath.Dir(name), 0o777))
	s.check(os.WriteFile(name, []byte(body), 0o666))
	s.check(os.Chtimes(name, s.clock, s.clock))
}

// do runs a command that must succeed. Its arguments hold no spaces.
func (s *site) do(command string) string {
	s.Helper()
	return s.must(0, strings.Fields(command)...)
}

// stallAt leaves a kind of request for one key unanswered. The wait that it returns
// lasts until that has come, and the sender has had time to record all else.
func (s *site) stallAt(op s3sim.Op, key string) (wait func()) {
	reached := make(chan struct{})
	signal := sync.OnceFunc(func() { close(reached) })
	s.sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Op != op || r.Key != key {
			return s3sim.Fault{}
		}
		signal()
		_, _ = io.Copy(io.Discard, r.HTTP.Body)
		<-r.HTTP.Context().Done()
		return s3sim.InternalError
	})
	return func() { <-reached; time.Sleep(5 * time.Second); s.sim.Script(nil) }
}

// killAt kills a command while it waits for a request. Only the writing of fixtures does so.
func (s *site) killAt(op s3sim.Op, key, command string) {
	ctx, kill := context.WithCancel(s.Context())
	defer kill()
	wait := s.stallAt(op, key)
	go func() { wait(); kill() }()
	if status := s.run(ctx, strings.Fields(command), io.Discard, s.Output()); status != -1 {
		s.Fatalf("%s ended by itself, with status %d", command, status)
	}
}

// wantStates checks a ledger, as path=state.
func (s *site) wantStates(destination, want string) {
	s.Helper()
	var got []string
	for line := range strings.Lines(s.do("history --json " + destination)) {
		var entry struct{ Path, State string }
		s.check(json.Unmarshal([]byte(line), &entry))
		got = append(got, entry.Path+"="+entry.State)
	}
	if strings.Join(got, " ") != want {
		s.Errorf("the ledger of %s has %s, want %s", destination, got, want)
	}
}

func beginCopies(s *site, _ string) {
	s.write("in/marked", "m")
	s.do("cp in out --mark-delivered")
	s.write("in/archived", "a")
	s.do("cp in out -g archived --archive-to in/done")
	for _, name := range []string{"changed", "forgotten", "gone", "ignored", "taken"} {
		s.write("in/"+name, "1")
	}
	s.do("cp in out")
	s.write("in/ignored", "2")
	s.do("cp in out --on-change ignore")
	s.do("forget out forgotten")
	s.check(os.Remove("out/taken"))
}

func goOnWithCopies(s *site, _ string) {
	s.wantStates("out", "archived=archived changed=delivered done/archived=duplicate forgotten=forgotten gone=delivered ignored=skipped marked=marked taken=delivered")
	s.wantCounts(s.do("cp in out --json"), counts{Selected: 7, Skipped: 1, Delivered: 1})
	s.write("in/archived", "b")
	s.do("cp in out --on-change fail") // it is another file of that name
	s.write("in/changed", "2")
	s.check(os.Remove("in/gone"))
	s.wantCounts(s.do("cp in out --json --mirror"), counts{Selected: 7, Skipped: 1, Delivered: 1, Replaced: 1, Deleted: 1})
	s.wantFiles("out", "archived=b", "changed=2", "forgotten=1", "ignored=1")
}

func beginKilledCopies(s *site, _ string) {
	s.put("a", "1")
	s.put("b", "2")
	s.killAt(s3sim.Get, "b", "cp s3://in/ out")
	s.killAt(s3sim.Copy, "b", "cp s3://in/ s3://copies/")
	s.check(os.Remove("out/a"))
	s.sim.Bucket("copies").Delete("a")
}

func goOnWithKilledCopies(s *site, _ string) {
	s.wantCounts(s.do("cp s3://in/ out --json"), counts{Selected: 2, Delivered: 1})
	s.wantFiles("out", "b=2")
	s.wantCounts(s.do("cp s3://in/ s3://copies/ --json"), counts{Selected: 2, Delivered: 1})
	if keys := s.sim.Bucket("copies").Keys(); len(keys) != 1 || keys[0] != "b" {
		s.Errorf("the bucket holds %q", keys)
	}
}

func (s *site) wantRows(database, table, want string) {
	s.Helper()
	var rows []string
	if strings.HasPrefix(database, "iceberg:") {
		rows = s.icebergRows(database, table)
	} else {
		rows = s.query(database, "SELECT id, v FROM "+table+" ORDER BY 1, 2")
	}
	if got := strings.Join(rows, ", "); got != want {
		s.Errorf("%s holds %s, want %s", table, got, want)
	}
}

func csv(rows ...string) string { return "id,v\n" + strings.Join(rows, "\n") + "\n" }

func beginParquet(s *site, _ string) {
	const load = "load in --to parquet:lake --table t"
	s.write("in/daily.csv", csv("1,a"))
	s.do(load + " --archive-to done")
	s.write("in/daily.csv", csv("2,b"))
	s.do(load + " --archive-to done")
	s.write("in/changed.csv", csv("3,c"))
	s.write("in/same.csv", csv("4,d"))
	s.do(load)

	s.put("a.csv", csv("1,a"))
	s.do("load s3://in/ --to parquet:lake --table killed")
	s.put("b.csv", csv("2,b"))
	s.put("c.csv", csv("3,c"))
	s.killAt(s3sim.Get, "c.csv", "load s3://in/ --to parquet:lake --table killed")
}

func goOnWithParquet(s *site, _ string) {
	const load = "load in --to parquet:lake --table t --json"
	s.wantCounts(s.do(load), counts{Selected: 2})
	s.write("in/daily.csv", csv("5,e"))
	s.write("in/changed.csv", csv("3,cc"))
	s.wantCounts(s.do(load), counts{Selected: 3, Delivered: 2, Replaced: 1})
	s.wantRows("reader.duckdb", "'lake/t/*.parquet'", "1 a, 2 b, 3 cc, 4 d, 5 e")
	s.do("load s3://in/ --to parquet:lake --table killed")
	s.wantRows("reader.duckdb", "'lake/killed/*.parquet'", "1 a, 2 b, 3 c")
}

// loader returns what loads a table from the local folder of the same name.
func (s *site) loader(database string) func(table, flags string) string {
	return func(table, flags string) string {
		s.Helper()
		return s.do("load " + table + " --to " + database + " --table " + table + " --json " + flags)
	}
}

func loadFromBucket(database, table string) string {
	return "load s3://in/" + table + "/ --to " + database + " --table " + table
}

const upsert = "--mode upsert --key id"

func beginTables(s *site, db string) {
	load := s.loader(db)
	s.write("appended/marked.csv", csv("0,m"))
	load("appended", "--mark-delivered")
	s.write("appended/daily.csv", csv("1,a"))
	load("appended", "--archive-to appended/done")
	s.write("appended/kept.csv", csv("2,a"))
	s.write("appended/changed.csv", csv("3,a"))
	s.write("appended/first.csv", csv("4,a"))
	s.write("appended/forgotten.csv", csv("5,a"))
	load("appended", "")
	s.write("appended/kept.csv", csv("2,b"))
	load("appended", "--on-change keep")
	s.write("appended/changed.csv", csv("3,b"))
	s.write("appended/second.csv", csv("4,a"))
	s.write("appended/ragged.csv", csv("6,a", "7,a,a"))
	load("appended", "--skip-duplicates --max-bad-rows 1")
	s.do("forget " + db + " --table appended forgotten.csv")

	s.write("keyed/a.csv", csv("1,a", "2,a"))
	s.clock = s.clock.AddDate(0, 0, 7)
	s.write("keyed/c.csv", csv("2,c", "3,c"))
	load("keyed", upsert)

	s.write("whole/a.csv", csv("1,a"))
	s.write("whole/b.csv", csv("2,b"))
	load("whole", "--mode replace")

	s.execute(db, "CREATE TABLE own (id integer, v varchar(9), _file text)")
	s.write("own/a.csv", csv("1,a"))
	load("own", "")

	// These runs are left under way: before types are fixed, before a swap, and in a move.
	s.put("untyped/a.csv", csv("1,1.50"))
	s.put("untyped/b.csv", csv("2,x"))
	s.killAt(s3sim.Get, "untyped/b.csv", loadFromBucket(db, "untyped"))
	s.put("staged/a.csv", csv("1,a"))
	s.do(loadFromBucket(db, "staged") + " --mode replace")
	s.sim.Bucket("in").Delete("staged/a.csv")
	s.put("staged/b.csv", csv("2,b"))
	s.put("staged/c.csv", csv("3,c"))
	s.killAt(s3sim.Get, "staged/c.csv", loadFromBucket(db, "staged")+" --mode replace")
	s.put("moving/a.csv", csv("1,a"))
	s.killAt(s3sim.Delete, "moving/a.csv", loadFromBucket(db, "moving")+" --archive-to s3://copies/")
}

func goOnWithTables(s *site, db string) {
	load := s.loader(db)
	s.wantStates(db+" --table appended", "changed.csv=delivered daily.csv=archived done/daily.csv=duplicate first.csv=delivered "+
		"forgotten.csv=forgotten kept.csv=delivered marked.csv=marked ragged.csv=delivered second.csv=duplicate")
	s.wantCounts(load("appended", "--skip-duplicates"), counts{Selected: 8, Delivered: 1})
	s.wantRows(db, "appended", "1 a, 2 a, 2 b, 3 b, 4 a, 5 a, 6 a")
	s.write("appended/daily.csv", csv("1,b"))
	s.write("appended/kept.csv", csv("2,c"))
	s.write("appended/first.csv", csv("4,b")) // so that its duplicate loads after all
	s.write("appended/changed.csv", csv("3,b", "8,a"))
	load("appended", "--skip-duplicates")
	s.wantRows(db, "appended", "1 a, 1 b, 2 a, 2 c, 3 b, 4 a, 4 b, 5 a, 6 a, 8 a")
	s.wantRows(db, "appended_superseded", "2 b, 3 a, 4 a")
	if rejects := s.query(db, "SELECT 1 FROM appended_rejects"); len(rejects) != 1 {
		s.Errorf("there are %d rejects", len(rejects))
	}

	s.wantCounts(load("keyed", upsert), counts{Selected: 2})
	now := s.clock
	s.clock = time.Date(2026, time.January, 4, 0, 0, 0, 0, time.UTC) // between the other two
	s.write("keyed/b.csv", csv("1,b", "2,b", "4,b"))
	s.clock = now
	s.must(1, "load", "keyed", "--to", db, "--table", "keyed") // appending could double a key
	load("keyed", upsert)
	s.wantRows(db, "keyed", "1 b, 2 c, 3 c, 4 b")

	s.check(os.Remove("whole/a.csv"))
	s.write("whole/c.csv", csv("3,c"))
	s.wantCounts(load("whole", "--mode replace"), counts{Selected: 2, Delivered: 1})
	s.wantRows(db, "whole", "2 b, 3 c")

	s.write("own/a.csv", csv("1,b"))
	load("own", "")
	s.wantRows(db, "own", "1 b")

	s.do(loadFromBucket(db, "untyped"))
	s.wantRows(db, "untyped", "1 1.50, 2 x")
	s.wantRows(db, "staged", "1 a")
	s.do(loadFromBucket(db, "staged") + " --mode replace")
	s.wantRows(db, "staged", "2 b, 3 c")
	s.do(loadFromBucket(db, "moving") + " --archive-to s3://copies/")
	s.put("moving/a.csv", csv("1,b"))
	s.do(loadFromBucket(db, "moving"))
	s.wantRows(db, "moving", "1 a, 1 b")

	tables := "SELECT table_name FROM information_schema.tables"
	switch {
	case isMySQL(db):
		tables = "SHOW TABLES"
	case strings.HasSuffix(db, ".sqlite"):
		tables = "SELECT name FROM sqlite_schema WHERE type = 'table'"
	}
	if names := strings.Join(s.query(db, tables), " "); strings.Contains(names, "_sluice_next_") {
		s.Errorf("the killed replace has left its rows among %s", names)
	}
}

func beginService(s *site, db string) {
	s.Setenv("SLUICE_DB", db)
	s.token = s.readJSON(s.do("token create kept --json")).Token
	kill := s.serve()
	datastore := s.call("POST", "datastores", `{"name": "vendor", "url": "`+source+`"}`).ID
	share := s.call("POST", "shares", `{"name": "partner", "datastore": "`+datastore+`", "destination": {"url": "s3://served/"}}`).ID
	transfer := s.call("POST", "shares/"+share+"/transfers", `{"name": "daily", "transferEntity": [{"mirror": true}]}`).ID
	for _, key := range []string{"gone", "kept", "taken"} {
		s.put(key, "1")
	}
	s.awaitRun(s.call("POST", "transfers/"+transfer+"/runs", "{}").ID)
	s.sim.Bucket("served").Delete("taken")
	s.sim.Bucket("in").Delete("gone")
	s.put("sent", "2")
	s.put("unsent", "2")
	wait := s.stallAt(s3sim.Copy, "unsent")
	s.call("POST", "transfers/"+transfer+"/runs", "{}")
	wait()
	kill()
	s.sim.Bucket("served").Delete("sent")
}

func goOnWithService(s *site, db string) {
	s.Setenv("SLUICE_DB", db)
	defer s.serve()()
	runs := s.call("GET", "runs", "").Items
	if len(runs) != 2 {
		s.Fatalf("the runs are %+v", runs)
	}
	for _, run := range runs {
		s.awaitRun(run.ID)
	}
	if keys := strings.Join(s.sim.Bucket("served").Keys(), " "); keys != "kept unsent" {
		s.Errorf("the destination holds %s", keys)
	}
}
