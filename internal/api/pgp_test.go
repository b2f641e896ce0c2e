package api_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/servers"
)

func TestPGPKeysAreUsedButNeverShown(t *testing.T) {
	t.Parallel()
	const passphrase = "open-sesame"
	s, gpg := serve(t, service.Config{}), servers.NewGPG(t)
	private, _ := gpg.NewKey("ours", "future-default", passphrase)
	_, sender := gpg.NewKey("sender", "future-default", "")
	s.write("in/a.csv.pgp", gpg.Run("n\n7\n", "-se", "-r", "ours", "-u", "sender"))
	s.write("key.asc", private)

	const datastoreBody = `{"name": "d", "url": %q, "credentials": {"pgpKey": %q, "pgpPassphrase": %q, "pgpSigner": %q}}`
	datastore := s.do("POST /v1/datastores", datastoreBody, s.path("in"), private, passphrase, sender)
	share := s.do("POST /v1/shares", `{"name": "s", "datastore": %q, "destination": {"url": %q}}`, datastore, s.path("w.sqlite"))
	transfer := s.do("POST /v1/shares/"+share+"/transfers", `{"transferEntity": [{"table": "t"}]}`)
	s.run(transfer, 1)
	equal(t, "the value", query(t, s.path("w.sqlite"), "SELECT n FROM t"), "7")
	report := call[service.ScanReport](s, "POST /v1/datastores/"+datastore+"/scan", "")
	equal(t, "the scan's columns", len(report.Loose[0].Sample.Columns), 1)

	s.write("in/b.csv", "n\n8\n") // which nobody has signed
	s.await(s.startRun(transfer), catalog.Failed, 0)

	// A credential is the key itself. The service takes none from a file, even one that it may read.
	said := s.refused("POST /v1/datastores", `{"name": "d", "url": "`+s.path("in")+`", "credentials": {"pgpKey": "`+s.path("key.asc")+`"}}`,
		http.StatusUnprocessableEntity, "is not an OpenPGP key")
	for _, list := range []string{"datastores", "shares", "transfers", "runs"} {
		_, reply := s.send("GET /v1/"+list, "")
		said += reply
	}
	secrets := []string{passphrase, strings.Split(private, "\n")[3]}
	for _, secret := range secrets {
		if strings.Contains(said+s.log.String(), secret) {
			t.Errorf("%q shows in:\n%s\n%s", secret, said, s.log)
		}
	}
	nowhereOnDisk(t, s.config.State, secrets...)
}
