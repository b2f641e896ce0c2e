package api_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

const clientList = `{"alias": "ClientList.csv", "value": "^Clients_[0-9]{8}.csv"}`

func TestAScanFindsChangesAndASwallowedFile(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		database := cmp.Or(config.DB, s.path("w.sqlite"))
		s.write("in/Clients_20260101.csv", "id\n1\n")
		s.write("in/prices.csv", "sku\nA\n")
		s.write("in/old.csv", "x\n1\n")
		share := call[catalog.Share](s, "GET /v1/shares/"+s.share(s.path("in"), database), "")
		datastore := "/v1/datastores/" + share.Datastore
		id := s.do("POST /v1/shares/"+share.ID+"/transfers", `{"transferEntity": [{"pathNames": ["Clients_20260101.csv"], "table": "clients"}]}`)
		s.run(id, 1)
		s.refused("GET "+datastore+"/scan", "", http.StatusNotFound)
		equal(t, "changes at first", len(call[service.ScanReport](s, "POST "+datastore+"/scan", `{"save": true}`).Changes), 3)

		s.write("in/Clients_20260102.csv", "id\n2\n")
		s.write("in/prices.csv", "sku,price\nA,1\n")
		must(t, os.Remove(s.path("in/old.csv")))
		s.do("POST "+datastore+"/wildcards", clientList)
		report := call[service.ScanReport](s, "POST "+datastore+"/scan", "")
		var changes []string
		for _, change := range report.Changes {
			changes = append(changes, fmt.Sprint(change.Kind, ":", change.Name))
		}
		slices.Sort(changes)
		equal(t, "changes", changes, []string{"appeared:ClientList.csv", "columns:prices.csv", "files:prices.csv", "folded:Clients.csv", "gone:old.csv"})
		equal(t, "swallowed", report.Swallowed, []service.Swallowed{{Transfer: id, File: "Clients_20260101.csv", Alias: "ClientList.csv"}})

		s.do("POST /v1/transfers/"+id+"/move-to-alias", `{"alias": "ClientList.csv"}`)
		s.run(id, 1)
		equal(t, "rows", query(t, database, "SELECT count(*) || ' ' || sum(id) FROM clients"), "2 3")
		report = call[service.ScanReport](s, "POST "+datastore+"/scan/save", "")
		equal(t, "changes and flags after moving and saving", len(report.Changes)+len(report.Swallowed), 0)
	})
}

func TestMovingToAnAliasKeepsWhateverElseIsNamed(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	share := call[catalog.Share](s, "GET /v1/shares/"+s.share("s3://b/in/", "s3://c/"), "")
	s.do("POST /v1/datastores/"+share.Datastore+"/wildcards", clientList)
	for before, after := range map[string]string{
		`{"globs": ["Clients_20260101.csv"], "marker": "OK"}`:                       `[{"alias":"ClientList.csv","marker":"OK"}]`,
		`{"pathNames": ["a", "b/"], "globs": ["Clients_20260101.csv"]}`:             `[{"pathNames":["a/","b/"],"alias":"ClientList.csv"}]`,
		`{"pathNames": ["s3://b/in/a/Clients_20260101.csv", "other/"]}`:             `[{"pathNames":["s3://b/in/a/"],"alias":"ClientList.csv"},{"pathNames":["other/"]}]`,
		`{"globs": ["Clients_20260101.csv", "Clients_20260102.csv", "x \\(1\\)"]}`:  `[{"alias":"ClientList.csv"},{"pathNames":["x (1)"]}]`,
		`{"globs": ["*.csv", "!Clients_20260101.csv"]}`:                             "",
		`{"pathNames": ["Clients_20260101.csv.bak", "Clients_20260101.csv/older"]}`: "",
	} {
		move := "POST /v1/transfers/" + s.do("POST /v1/shares/"+share.ID+"/transfers", `{"transferEntity": [%s]}`, before) + "/move-to-alias"
		if after == "" {
			s.refused(move, `{"alias": "ClientList.csv"}`, http.StatusUnprocessableEntity, "body.alias")
			continue
		}
		equal(t, before, string(call[struct{ TransferEntity json.RawMessage }](s, move, `{"alias": "ClientList.csv"}`).TransferEntity), after)
	}
}
