package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	_ "example.com/sluice/transfer/driver/azure"
	_ "example.com/sluice/transfer/driver/gcs"
	_ "example.com/sluice/transfer/driver/s3"
)

func TestMain(m *testing.M) { servers.Main(m) }

func open(t *testing.T, url string, credentials map[string]string) Catalog {
	t.Helper()
	address, err := Parse(url, credentials)
	if err != nil {
		t.Fatal(err)
	}
	c, err := Open(t.Context(), address, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func oneColumn() *iceberg.Schema {
	return iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.Int64Type{}})
}

func TestURLs(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	for url, want := range map[string]string{
		"iceberg:/lake/":                                   "file:///lake",
		"iceberg:/lake?warehouse=/data/a%20b":              "file:///data/a b",
		"iceberg:/lake?warehouse=s3a://b/x/":               "s3://b/x",
		"iceberg:/lake?warehouse=s3://b?region=eu-west-1":  "s3://b",
		"iceberg:/lake?warehouse=az://c/x&account=me":      "abfss://c@me.dfs.core.windows.net/x",
		"iceberg:https://h/api/v1/?warehouse=a+b&token=42": "https://h/api a+b",

		"iceberg:":                                             "name a folder",
		"iceberg:s3://b/x":                                     "add ?warehouse=",
		"iceberg:/lake?warehouse=az://c":                       "&account=NAME",
		"iceberg:/lake?warehouse=sftp://u@h/x":                 "only from a local folder",
		"iceberg:/lake?warehose=x":                             "did you mean warehouse",
		"iceberg:/lake?sigv4=glue":                             "unknown option",
		"iceberg:/lake?warehouse=s3://b&secretAccessKey=hush":  "s3://b",
		"iceberg:/lake?warehouse=s3%3A%2F%2Fid%3Ahush%40b":     "cannot hold credentials",
		"iceberg:https://me:hush@h":                            "unknown credential",
		"iceberg:https://h?oauth2-server-uri=ftp://me:hush@h/": "no login",
		"iceberg:https://h?scope=a&scope=b":                    "twice",
	} {
		a, err := Parse(url, nil)
		got := a.warehouse
		if err != nil {
			got = err.Error()
		} else if a.Server != "" {
			got = a.Server + " " + a.options["warehouse"]
		}
		if err == nil && got != want || !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestOnlyOneOfRacingCommitsTakesEffect(t *testing.T) {
	for kind, where := range map[string]func(*testing.T) (url, namespace string){
		"sql":  func(t *testing.T) (string, string) { return Scheme + t.TempDir(), "a" },
		"rest": func(t *testing.T) (string, string) { c := servers.Iceberg(t); return c.URL(), c.Namespace },
	} {
		t.Run(kind, func(t *testing.T) {
			url, namespace := where(t)
			name, ctx := Name{[]string{namespace}, "t"}, t.Context()
			if _, err := open(t, url, nil).Load(ctx, name); !errors.Is(err, ErrNoTable) {
				t.Fatal(err)
			}
			if err := open(t, url, nil).TryWriting(ctx); err != nil {
				t.Fatal(err)
			}
			var racers sync.WaitGroup
			var won atomic.Int64
			for racer := range int64(4) {
				c := open(t, url, nil)
				racers.Go(func() {
					m, err := c.Create(ctx, name, oneColumn(), nil)
					for try := int64(0); try < 8 && err == nil; try++ {
						s := Snapshot{
							ID: 1 + racer*100 + try, ParentID: m.CurrentSnapshotID, SequenceNumber: m.LastSequenceNumber + 1, Timestamp: m.LastUpdated + 1,
							ManifestList: m.Location + "/metadata/none.avro", Summary: map[string]string{"operation": "append"},
						}
						if _, err = c.Commit(ctx, name, Change{Base: m, Schema: m.Schemas[0], Spec: m.Specs[0], Snapshot: s}); err == nil {
							won.Add(1)
						}
						if err == nil || errors.Is(err, ErrConflict) {
							m, err = c.Load(ctx, name)
						}
					}
					if err != nil {
						t.Error(err)
					}
				})
			}
			racers.Wait()
			c := open(t, url, nil)
			m, err := c.Load(ctx, name)
			var line int64
			for s := m.Current(); s != nil; s = m.Snapshot(s.ParentID) {
				line++
			}
			if err != nil || line != won.Load() || line < 8 {
				t.Fatalf("%d commits were acknowledged, and %d kept: %v", won.Load(), line, err)
			}
			if tables, err := c.Tables(ctx); err != nil || fmt.Sprint(tables) != "["+name.String()+"]" {
				t.Errorf("the tables are %v: %v", tables, err)
			}
		})
	}
}

func TestACopiedFolderDoesNotWriteIntoTheOriginal(t *testing.T) {
	first, second, name := t.TempDir(), t.TempDir(), Name{[]string{"a"}, "t"}
	if _, err := open(t, Scheme+first, nil).Create(t.Context(), name, oneColumn(), nil); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(second, os.DirFS(first)); err != nil {
		t.Fatal(err)
	}
	if _, err := open(t, Scheme+second, nil).Load(t.Context(), name); err == nil || !strings.Contains(err.Error(), "cannot be moved or copied") {
		t.Errorf("the copy opened: %v", err)
	}
}

func TestLookingCreatesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "lake")
	c := open(t, Scheme+folder, nil)
	if tables, err := c.Tables(t.Context()); err != nil || len(tables) > 0 || c.TryWriting(t.Context()) != nil {
		t.Fatal(tables, err)
	}
	if left, _ := os.ReadDir(filepath.Dir(folder)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

// A vendor is a REST catalog with one table, that wants a token and hands out storage credentials.
type vendor struct {
	*httptest.Server
	location string
	// grants are handed out in turn, the last for ever.
	grants []map[string]string
	loads  atomic.Int64
}

func newVendor(t *testing.T, location string, grants ...map[string]string) *vendor {
	v := &vendor{location: location, grants: grants}
	v.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		reply := func(status int, body clause) { w.WriteHeader(status); _ = json.NewEncoder(w).Encode(body) }
		id, secret, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/v1/oauth/tokens" && id == "id" && secret == "hush" && r.FormValue("scope") == "catalog":
			reply(http.StatusOK, clause{"access_token": "good", "token_type": "bearer"})
		case r.URL.Path == "/v1/oauth/tokens":
			reply(http.StatusBadRequest, clause{"error": "invalid_client", "error_description": secret + r.FormValue("client_secret")})
		case r.Header.Get("Authorization") != "Bearer good":
			reply(http.StatusUnauthorized, clause{"error": clause{"message": "not " + r.Header.Get("Authorization")}})
		case r.URL.Path == "/v1/config":
			reply(http.StatusOK, clause{"overrides": clause{"prefix": "a%3Ab"}})
		case r.URL.EscapedPath() == "/v1/a%3Ab/namespaces/x%1Fy/tables/t" && r.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials":
			m := Metadata{FormatVersion: FormatVersion, UUID: "u", Location: location, Schemas: []*iceberg.Schema{oneColumn()}, Specs: []iceberg.PartitionSpec{{}}}
			grant := grants[min(int(v.loads.Add(1)), len(grants))-1]
			reply(http.StatusOK, clause{"metadata": m, "storage-credentials": []clause{{"prefix": "other://", "config": clause{}}, {"prefix": location, "config": grant}}})
		default:
			reply(http.StatusNotFound, nil)
		}
	}))
	t.Cleanup(v.Close)
	return v
}

var vended = Name{[]string{"x", "y"}, "t"}

func TestSigningIn(t *testing.T) {
	v := newVendor(t, "s3://b/t", nil)
	t.Setenv("ICEBERG_TOKEN", "good")
	for _, c := range []struct {
		query, uri string
		denied     bool
	}{
		{query: "?token=good"}, {query: "?credential=id:hush"}, {uri: v.URL + "/"},
		{query: "?token=hush", denied: true}, {query: "?credential=who:hush", denied: true}, {uri: "http://127.0.0.1:1", denied: true},
	} {
		t.Setenv("ICEBERG_URI", c.uri)
		address, _ := Parse(Scheme+v.URL+c.query, nil)
		opened, err := Open(t.Context(), address, true)
		if err == nil {
			_, err = opened.Load(t.Context(), vended)
			_ = opened.Close()
		}
		if errors.Is(err, store.ErrDenied) != c.denied || (err != nil) != c.denied || strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestVendedCredentialsAreUsedAndRenewed(t *testing.T) {
	bucket := servers.VersityGW(t)
	servers.SetAWSEnvironment(t, bucket.Endpoint)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	grant := func(secret string) map[string]string {
		return map[string]string{"s3.endpoint": bucket.Endpoint, "s3.access-key-id": servers.S3AccessKey, "s3.secret-access-key": secret}
	}
	v := newVendor(t, "s3://"+bucket.Name+"/t", grant("expired"), grant(servers.S3SecretKey))
	c := open(t, Scheme+v.URL+"?token=good", nil)
	if err := c.Storage(vended).tryWriting(t.Context(), v.location); err != nil || v.loads.Load() != 2 {
		t.Errorf("after %d loads: %v", v.loads.Load(), err)
	}

	var tokens []string
	gcs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens = append(tokens, r.Header.Get("Authorization")+r.URL.Query().Get("sig"))
		w.WriteHeader(http.StatusNotFound)
	}))
	defer gcs.Close()
	for location, grant := range map[string]map[string]string{
		"gs://b/t":                            {"gcs.oauth2.token": "google"},
		"abfss://c@me.dfs.core.windows.net/t": {"adls.sas-token.me.dfs.core.windows.net": "sv=1&sig=azure"},
	} {
		c := open(t, Scheme+newVendor(t, location, grant).URL+"?token=good&endpoint="+gcs.URL, nil)
		if _, err := c.Storage(vended).Read(t.Context(), location+"/f"); err == nil {
			t.Error("it found a file")
		}
	}
	if !slices.Contains(tokens, "Bearer google") || !slices.Contains(tokens, "azure") {
		t.Errorf("the stores were sent %q", tokens)
	}
}

func TestAServerCannotNameLocalFiles(t *testing.T) {
	folder := t.TempDir()
	c := open(t, Scheme+newVendor(t, "file://"+folder, nil).URL+"?token=good", nil)
	if err := c.Storage(vended).Write(t.Context(), "file://"+folder+"/f", nil); err == nil || !strings.Contains(err.Error(), "on its own machine") {
		t.Error(err)
	}
}
