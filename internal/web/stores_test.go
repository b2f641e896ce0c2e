package web_test

import (
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/testkit/servers"
)

// upload copies a file to a store, as its sender would.
func upload(t testing.TB, to, name, content string) {
	t.Helper()
	folder := t.TempDir()
	must(t, os.WriteFile(folder+"/"+name, []byte(content), 0o644))
	runInShell(t, "sluice cp '"+folder+"' '"+to+"' --settle 0s")
}

func TestThePagesOnEachStoreAndDestination(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(t *testing.T, data string) (source, destination string){
		"S3 to PostgreSQL": func(t *testing.T, _ string) (string, string) {
			b := servers.VersityGW(t)
			return "s3://" + b.Name + "/in/?endpoint=" + b.Endpoint, servers.Postgres(t)
		},
		"GCS to MySQL": func(t *testing.T, _ string) (string, string) { return servers.GCS(t).URL("in/"), servers.MariaDB(t) },
		"Azure to Parquet": func(t *testing.T, data string) (string, string) {
			return servers.Azure(t).URL("in/"), "parquet:" + data + "/lake"
		},
		"SFTP to Iceberg": func(t *testing.T, data string) (string, string) {
			folder := servers.SFTP(t)
			key, err := os.ReadFile(folder.KeyFile)
			must(t, err)
			folder.KeyFile = data + "/key"
			must(t, os.WriteFile(folder.KeyFile, key, 0o600))
			return folder.URL(""), "iceberg:" + data + "/lake"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := startEmpty(t).visitor()
			source, destination := connect(t, v.data)
			upload(t, source, "good.csv", "id,name\n1,a\n")
			upload(t, source, "bad.csv", unclosedQuote)

			form := url.Values{"name": {name}, "source.url": {source}, "destination.url": {destination}}
			says(t, v.post("/datastores/test", form), "The connection works")
			says(t, v.post("/shares/test", form), "The connection works")
			share := v.post("/shares", form)
			datastore := "/datastores/" + v.api("GET /v1/datastores", "").Items[0].ID
			says(t, v.get(datastore+"/folder"), "good.csv", "bad.csv")
			says(t, v.get(v.post(datastore+"/scan", nil)), "2 files", "name text")

			w := v.openWizard(share)
			w.do("toggle", "path", "good.csv")
			w.do("toggle", "path", "bad.csv")
			w.do("go", "to", "1")
			says(t, w.show("/sample?at=0"), "good.csv", "name text", "1 a")
			says(t, w.show("/sample?at=1"), "never closed")
			for _, entry := range []string{"transferEntity[0].", "transferEntity[1]."} {
				w.form.Set(entry+"table", "people")
				w.form.Set(entry+"settle", "0s")
			}
			w.do("go", "to", "3")
			says(t, w.show("/first-run"), "Would load 2 files")
			transfer := w.show("/save")
			_, page := v.run(transfer+"/runs", nil, "failed")
			says(t, v.ledger(transfer, "verdicts", "bad.csv"), "It failed")
			trial, unquoted := v.action(page, "option=quote"), url.Values{"quote": {"none"}}
			says(t, v.post(strings.Replace(trial, "/remedy?", "/remedy/sample?", 1), unquoted), `3 "c`)
			_, page = v.run(trial, unquoted, "succeeded")
			says(t, page, "Loaded 1 file (2 rows)")
			says(t, v.ledger(transfer, "results", ""), "bad.csv 2 rows in people Delivered", "good.csv 1 row in people Delivered")

			// At this pace the file would take a quarter of an hour.
			upload(t, source, "slow.csv", "id,name\n"+strings.Repeat("4,"+strings.Repeat("d", 97)+"\n", 10_000))
			slow := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["slow.csv"], "table": "people", "settle": "0s", "bwlimit": "1kB"}]}`)
			run := v.post(slow+"/runs", nil)
			v.post(v.action(v.await(run, `data-status="processing"`), "/cancel"), nil)
			v.await(run, `data-status="canceled"`)
			says(t, v.ledger(slow, "verdicts", "slow.csv"), "It is pending")
			v.api("PATCH /v1"+slow, `{"transferEntity": [{"pathNames": ["slow.csv"], "table": "people", "settle": "0s"}]}`)
			_, page = v.run(run+"/retry", nil, "succeeded")
			says(t, page, "Loaded 1 file (10,000 rows)")
		})
	}
}

func TestAServerThatRefusesOrHangs(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	says(t, v.post("/shares/test", url.Values{"destination.url": {"postgres://me@" + listener.Addr().String() + "/db"}}), "The connection failed")

	asked := make(chan struct{}, 1)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	defer silent.Close()
	defer silent.CloseClientConnections()
	transfer := v.addTransfer("/shares/"+v.share("s3://bucket/?endpoint="+silent.URL, "out"), `{"transferEntity": [{}]}`)
	run := v.post(transfer+"/runs", nil)
	<-asked
	says(t, v.ledger(transfer, "results", "a.csv"), "No records")
	v.post(run+"/cancel", nil)
	v.await(run, `data-status="canceled"`)
}

func TestSigningInBehindAProxyWithTLS(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	behind, err := url.Parse(s.url)
	must(t, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(behind)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	defer proxy.Close()
	client := proxy.Client()
	client.Jar, err = cookiejar.New(nil)
	must(t, err)

	request, err := http.NewRequest(http.MethodPost, proxy.URL+"/signin", strings.NewReader("next=/runs&token="+testToken))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Origin", proxy.URL)
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	if got := response.Request.URL.String(); got != proxy.URL+"/runs" || response.StatusCode != http.StatusOK {
		t.Fatalf("signing in led to %s with status %d", got, response.StatusCode)
	}
	if cookies := response.Request.Response.Cookies(); len(cookies) != 1 || !cookies[0].Secure {
		t.Errorf("the cookies are %v, want one that is secure", cookies)
	}
}
