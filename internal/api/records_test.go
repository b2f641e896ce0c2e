package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

func TestCreateReadChangeDelete(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		datastore := "/v1/datastores/" + s.do("POST /v1/datastores", `{"name": "lake", "url": "gs://bucket-name", "wildcards": {"a.csv": "a_[0-9]{8}.csv"}}`)
		shareID := s.do("POST /v1/shares", `{"name": "clicks", "datastore": %q, "destination": {"url": "s3://partner/in/"}}`,
			call[catalog.Datastore](s, "GET "+datastore, "").ID)
		share := "/v1/shares/" + shareID
		transfer := "/v1/transfers/" + s.do("POST "+share+"/transfers", `{"transferEntity": [
			{"entityType": "files", "pathNames": ["gs://bucket-name/user_data/ids/"], "globs": ["**/appID001/**/userClicks/*.csv"]},
			{"entityType": "files", "alias": "a.csv"}]}`)

		// What a GET returns can be PUT back.
		for _, path := range []string{datastore, share, transfer} {
			_, before := s.send("GET "+path, "")
			_, after := s.send("PUT "+path, before)
			equal(t, "after PUT "+path, after, before)
		}
		changed := call[catalog.Transfer](s, "PATCH "+transfer, `{"name": "renamed", "schedule": {"cron": "0 0 29 2 *"}, "share": "ignored"}`)
		if changed.Name != "renamed" || changed.Share != shareID || len(changed.TransferEntity) != 2 || changed.NextRunAt.Day() != 29 {
			t.Errorf("after PATCH: %+v", changed)
		}
		if changed = call[catalog.Transfer](s, "PATCH "+transfer, `{"schedule": null}`); !changed.NextRunAt.IsZero() {
			t.Errorf("without a schedule, the next run is at %v", changed.NextRunAt)
		}
		s.refused("PATCH "+transfer, `{"shedule": {}}`, http.StatusUnprocessableEntity, "shedule")

		s.refused("DELETE "+datastore+"/wildcards/a.csv", "", http.StatusConflict, "renamed", "transferEntity[1].alias")
		s.refused("PATCH "+datastore, `{"url": "gs://another"}`, http.StatusConflict, "pathNames[0]")
		s.refused("DELETE "+datastore, "", http.StatusConflict, "1 share")
		s.refused("DELETE "+share, "", http.StatusConflict, "1 transfer")
		for _, path := range []string{transfer, share, datastore} {
			s.do("DELETE "+path, "")
			s.refused("GET "+path, "", http.StatusNotFound)
			s.refused("DELETE "+path, "", http.StatusNotFound)
		}
	})
}

func TestListsArePaged(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		var want, got []string
		for i := range 7 {
			want = append(want, s.do("POST /v1/datastores", `{"name": "d%d", "url": "s3://b"}`, i))
		}
		for _, d := range all[catalog.Datastore](s, "/v1/datastores?limit=3") {
			got = append(got, d.ID)
		}
		equal(t, "ids", got, want)
		_, empty := s.send("GET /v1/shares?datastore=%00%ff", "")
		equal(t, "an empty list", strings.TrimSpace(empty), `{"items":[]}`)
		s.refused("GET /v1/datastores?cursor=%00", "", http.StatusUnprocessableEntity, "query.cursor")
		s.refused("GET /v1/datastores?limit=1001", "", http.StatusUnprocessableEntity, "query.limit")
		s.refused("GET /v1/runs/%00%ff", "", http.StatusNotFound)
	})
}

func TestErrorsNameTheField(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	copies := "POST /v1/shares/" + s.share("s3://b/in/", s.path("out")) + "/transfers"
	loads := "POST /v1/shares/" + s.share(s.path("in"), s.path("w.sqlite")) + "/transfers"
	for _, c := range []struct{ route, body, location, mentions string }{
		{"POST /v1/datastores", `{"name": "a", "url": "gopher://host/"}`, "body.url", "s3://"},
		{"POST /v1/datastores", `{"name": " ", "url": "s3://b"}`, "body.name", ""},
		{"POST /v1/datastores", `{"name": "a", "url": "s3://b", "wildcards": {"x": "[0-"}}`, "body.wildcards.x", ""},
		{"POST /v1/datastores", `{"name": "a", "url": "s3://b", "credentials": {"pasword": "x"}}`, "body.credentials", "accessKeyId"},
		{"POST /v1/shares", `{"name": "a", "datastore": "7", "destination": {"url": "s3://b"}}`, "body.datastore", ""},
		{copies, `{"transferEntity": [{"globs": ["ok", "a[b"]}]}`, "body.transferEntity[0].globs[1]", ""},
		{copies, `{"transferEntity": [{"glob": ["*"]}]}`, "body.transferEntity[0].glob", ""},
		{copies, `{"transferEntity": [{"pathNames": ["s3://other/in/"]}]}`, "body.transferEntity[0].pathNames[0]", ""},
		{copies, `{"transferEntity": [{}], "schedule": {"cron": "often"}}`, "body.schedule.cron", ""},
		{copies, `{"transferEntity": [{}], "schedule": {"queue": "my-queue"}}`, "body.schedule.queue", ""},
		{copies, `{"transferEntity": [{}], "expect": {"every": "daily"}}`, "body.expect.every", ""},
		{loads, `{"transferEntity": [{}]}`, "body.transferEntity[0].table", ""},
		{loads, `{"transferEntity": [{"table": "t"}], "schedule": {"queue": "http://127.0.0.1:1/1/q"}}`, "body.schedule.queue", "s3://"},
		{loads, `{"transferEntity": [{"table": "t", "pathNames": ["a/"], "globs": ["*.csv"]}, {"table": "t", "pathNames": ["b/"], "globs": ["*.txt"]}]}`,
			"body.transferEntity[1].globs", "transferEntity[0] and transferEntity[1]"},
	} {
		s.refused(c.route, c.body, http.StatusUnprocessableEntity, fmt.Sprintf(`"location":%q`, c.location), c.mentions)
	}
	s.refused("POST /v1/datastores", `{"name": `, http.StatusBadRequest)
	s.refused("GET /v1/nothing", "", http.StatusNotFound, "/openapi.json")
}

func TestOpenAPIDescribesTheTransfer(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	document := call[struct {
		Paths      map[string]json.RawMessage
		Components struct {
			Schemas map[string]struct{ Properties map[string]json.RawMessage }
		}
	}](s, "GET /openapi.json", "")
	if document.Paths["/v1/shares/{id}/transfers"] == nil {
		t.Error("the document lacks the path of transfers")
	}
	for _, field := range []string{"pathNames", "globs", "alias", "table", "mode", "layout"} {
		if document.Components.Schemas["Entity"].Properties[field] == nil {
			t.Errorf("Entity lacks %s", field)
		}
	}
}

func TestAKeyThatTheFilesLackIsNotSaved(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/a.csv", "Order ID,n\n1,2\n")
	s.write("in/b.csv", "Order ID,n\n,3\n")
	entries := func(key string) string {
		return fmt.Sprintf(`"transferEntity": [{"table": "t", "mode": "upsert", "key": [%q]}]`, key)
	}
	declaration := func(key string) string {
		return fmt.Sprintf(`{"owner": "o", "datastores": [{"name": "d", "url": %q}], "shares": [{"name": "s", "datastore": "d", "destination": {"url": %q}}],
			"transfers": [{"name": "t", "share": "s", %s}]}`, s.path("in"), s.path("w.sqlite"), entries(key))
	}
	s.refused("POST /v1/apply", declaration("id"), http.StatusUnprocessableEntity, "transfers[0].transferEntity[0].key")
	equal(t, "datastores after a refusal", len(all[catalog.Datastore](s, "/v1/datastores")), 0)
	s.do("POST /v1/apply", "%s", declaration("Order ID"))

	transfer := all[catalog.Transfer](s, "/v1/transfers")[0]
	create := "POST /v1/shares/" + transfer.Share + "/transfers"
	for _, route := range []string{create, "PUT /v1/transfers/" + transfer.ID, "PATCH /v1/transfers/" + transfer.ID} {
		s.refused(route, "{"+entries("id")+"}", http.StatusUnprocessableEntity, "body.transferEntity[0].key", `no column \"id\"; a.csv has`)
	}
	s.write("in/a.csv", "other\n1\n")
	s.write("in/b.csv", "other\n1\n")
	s.do("PATCH /v1/transfers/"+transfer.ID, `{"name": "an edit that leaves the entry alone"}`)
	must(t, os.RemoveAll(s.path("in")))
	s.do(create, "{%s}", entries("of files that are yet to come"))
}
