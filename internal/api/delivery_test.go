package api_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func TestARunOverAWindowNeverReplacesATable(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	database := s.path("w.sqlite")
	s.write("in/a.csv", "n\n1\n")
	id := s.transfer(s.path("in"), database, `{"transferEntity": [{"table": "t"}]}`)
	s.run(id, 1)
	s.write("in/b.json", "{")
	failed := s.do("POST /v1/transfers/"+id+"/runs", `{"modifiedAfter": "7d"}`)
	s.await(failed, catalog.Failed, 0)
	byName := s.startRun(id)
	s.await(byName, catalog.Failed, 0)
	const replace = `{"transferEntity": [{"table": "t", "mode": "replace"}]}`
	s.write("in/b.json", `{"n": 2}`)

	// These are queued before the edit, and start after it.
	s.stop()
	s.start(false)
	first, window, retry := s.do("POST /v1/runs/"+byName+"/retry", ""), s.do("POST /v1/runs/"+failed+"/retry", ""), s.do("POST /v1/runs/"+byName+"/retry", "")
	s.do("PATCH /v1/transfers/"+id, replace)
	s.refused("POST /v1/runs/"+failed+"/retry", "", http.StatusUnprocessableEntity, "mode replace")
	s.stop()
	s.start(true)
	s.await(first, catalog.Succeeded, 1)
	if run := s.await(window, catalog.Failed, 0); !strings.Contains(run.Error, "mode replace") {
		t.Error(run.Error)
	}
	s.await(retry, catalog.Succeeded, 0)
	equal(t, "rows", query(t, database, "SELECT sum(n) FROM t"), "3")
}

func TestAnEntrysZeroOutlastsTheAPIAndTheCatalog(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	database := s.path("w.sqlite")
	s.write("in/a.csv", "n\n1\n2\n")
	share := call[catalog.Share](s, "GET /v1/shares/"+s.share(s.path("in"), database), "")
	s.do("PATCH /v1/datastores/"+share.Datastore, `{"skip": 2, "noHeader": true, "null": ["1"]}`)
	const entries = `[{"table":"t","skip":0,"noHeader":false,"null":[]}]`
	id := s.do("POST /v1/shares/"+share.ID+"/transfers", `{"transferEntity": %s}`, entries)
	equal(t, "entries", string(call[struct{ TransferEntity json.RawMessage }](s, "PATCH /v1/transfers/"+id, `{"name": "x"}`).TransferEntity), entries)
	s.run(id, 1)
	equal(t, "rows", query(t, database, "SELECT sum(n) FROM t"), "3")
}

func TestADatastoreThatMoved(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	database := s.path("w.sqlite")
	s.write("in/a.csv", "n\n1\n")
	s.write("in/b.csv", "n\n2\n")
	id := s.transfer(s.path("in"), database, `{"transferEntity": [{"table": "t"}]}`)
	s.run(id, 2)
	must(t, os.Rename(s.path("in"), s.path("new")))
	s.do("PATCH /v1/datastores/"+all[catalog.Datastore](s, "/v1/datastores")[0].ID, `{"url": %q}`, s.path("new"))
	run := s.await(s.startRun(id), catalog.Failed, 0)
	if !strings.Contains(run.Error, "use `newSource`") || len(run.Remedies) != 2 || run.Remedies[1] != remedy.Option("newSource") {
		t.Errorf("%s: %v", run.Error, run.Remedies)
	}
	s.refused("POST /v1/transfers/"+id+"/relocate", `{"from": "/nowhere"}`, http.StatusUnprocessableEntity, "body.from")
	equal(t, "relocated", call[struct{ Files int }](s, "POST /v1/transfers/"+id+"/relocate", `{"from": %q}`, s.path("in")).Files, 2)
	s.run(id, 0)
	equal(t, "rows", query(t, database, "SELECT count(*) FROM t WHERE _file LIKE '%/new/%'"), "2")
}

func TestATemplateFillsTablesInTheService(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		database := cmp.Or(config.DB, s.path("w.sqlite"))
		for i, name := range []string{"a_2020", "a_2021", "b_2020"} {
			s.write("in/"+name+".csv", fmt.Sprint("n\n", i+1, "\n"))
		}
		id := s.transfer(s.path("in"), database, `{"transferEntity": [{"globs": ["{kind:*}_{YYYY}.csv"], "table": "raw_{kind}", "latest": true, "mode": "replace"}]}`)
		s.run(id, 2)
		const both = "SELECT (SELECT sum(n) FROM raw_a) || ' ' || sum(n) FROM raw_b"
		equal(t, "rows", query(t, database, both), "2 3")
		var files []string
		for _, record := range all[engine.Record](s, "/v1/transfers/"+id+"/ledger") {
			files = append(files, record.Table+" "+record.Path)
		}
		equal(t, "ledger", files, []string{"raw_a a_2021.csv", "raw_b b_2020.csv"})
		fate := call[catalog.Page[service.Diagnosis]](s, "GET /v1/transfers/"+id+"/explain?file=a_2020.csv", "").Items[0]
		equal(t, "fate", fate.Table+": "+fate.Verdict, "raw_a: It is left out by `latest`, since there is a newer file.")

		for _, dryRun := range []bool{true, false} {
			equal(t, "rows before", query(t, database, both), "2 3")
			equal(t, "unloaded", call[struct{ Files int }](s, "POST /v1/transfers/"+id+"/unload", `{"globs": ["a*"], "dryRun": %t}`, dryRun).Files, 1)
		}
		s.run(id, 1)
		equal(t, "rows", query(t, database, both), "1 3")
	})
}

func TestAStoredScanHasNoContents(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/a.csv", "id,amount\n1,0077SECRET\n2,5\n3,6\n4,7\n5,8\n6,SECRET,x\n")
	s.write("in/b.csv", "born\n03/04/1977\n")
	datastore := "/v1/datastores/" + call[catalog.Share](s, "GET /v1/shares/"+s.share(s.path("in"), s.path("out")), "").Datastore
	if _, reply := s.send("POST "+datastore+"/scan", `{"save": true}`); !strings.Contains(reply, "03/04/1977") || strings.Contains(reply, "--date-format") {
		t.Errorf("the scan itself gave %s", reply)
	}
	if _, reply := s.send("GET "+datastore+"/scan", ""); strings.Contains(reply, "SECRET") || strings.Contains(reply, "03/04/1977") || !strings.Contains(reply, `"born"`) {
		t.Errorf("the stored scan is %s", reply)
	}
}
