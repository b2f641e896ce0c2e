package api_test

import (
	"net/http"
	"testing"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
)

func TestTheLedgerSaysWhoHoldsItsFile(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/a.csv", "n\n1\n")
	id := s.transfer(s.path("in"), s.path("w.duckdb"), `{"transferEntity": [{"table": "t"}]}`)
	s.run(id, 1)
	letGo := holdDuckDB(t, s.path("w.duckdb"))
	s.refused("GET /v1/transfers/"+id+"/ledger", "", http.StatusConflict, "another program to close")
	letGo()
	equal(t, "records", len(all[engine.Record](s, "/v1/transfers/"+id+"/ledger")), 1)
}
