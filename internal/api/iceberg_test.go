package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

func TestLoadingIceberg(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s, sim := serve(t, config), s3sim.Start(t, s3sim.Options{})
		url, table := "iceberg:"+s.path("lake"), "main.t"
		datastore := s.do("POST /v1/datastores", `{"name": "other", "url": %q}`, simURL(sim))
		refuses := func(url, words string) {
			s.refused("POST /v1/shares", fmt.Sprintf(`{"name": "x", "datastore": %q, "destination": {"url": %q}}`, datastore, url), http.StatusUnprocessableEntity, words)
		}
		if config.DB != "" { // each machine would have a catalog of its own
			refuses(url, "iceberg:https://")
			catalog := servers.Iceberg(t)
			url, table = catalog.URL(), catalog.Namespace+".t"
		} else {
			for _, outside := range []string{"iceberg:" + t.TempDir(), url + "?warehouse=" + t.TempDir(), "iceberg:http://127.0.0.1:1?key-file=" + t.TempDir()} {
				refuses(outside, "--allow-path")
			}
		}
		const n = 2100 // more than one batch
		sim.Bucket("b").Generate(n, numbered, s3sim.File{Body: []byte("code\n5\n")})
		sim.Bucket("b").Put("z.csv", "code\n0071\n")
		id := s.transfer(simURL(sim), url, `{"transferEntity": [{"table": %q}]}`, table)
		s.run(id, n+1)
		s.run(id, 0)
		content, err := icebergtest.Read(t.Context(), url, table)
		must(t, err)
		equal(t, "rows", len(content.Rows), n+1)
		equal(t, "type", content.Columns[0].Type.String(), "text")
		equal(t, "entries", len(all[engine.Record](s, "/v1/transfers/"+id+"/ledger")), n+1)
		if _, shares := s.send("GET /v1/shares", ""); strings.Contains(shares, servers.S3SecretKey) {
			t.Errorf("the secret is shown: %s", shares)
		}
	})
}
