package check

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
)

func TestMain(m *testing.M) { servers.Main(m) }

// want compares the steps with a line in which ! marks a failure and ? an optional one.
func want(t *testing.T, url string, use Use, outline string) {
	t.Helper()
	steps := URL(t.Context(), url, nil, Options{Use: use})
	var got []string
	for _, step := range steps {
		switch {
		case step.OK:
			got = append(got, step.Name)
		case step.Optional:
			got = append(got, step.Name+"?")
		case step.Remedy == "":
			t.Errorf("%+v has no remedy", step)
		default:
			got = append(got, step.Name+"!")
		}
		if strings.Contains(step.Detail, "aHVudGVy") {
			t.Errorf("%+v shows a secret", step)
		}
	}
	if strings.Join(got, " ") != outline || Passed(steps) == strings.Contains(outline, "!") {
		t.Errorf("%s: want %s, got %+v", connect.Redact(url), outline, steps)
	}
}

func openFolder(t *testing.T, url string) store.Store {
	t.Helper()
	address, err := connect.ParseFolder(url)
	if err != nil {
		t.Fatal(err)
	}
	place, err := connect.Open(t.Context(), address, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { place.Store.Close() })
	return place.Store
}

func putSample(t *testing.T, s store.Store) {
	t.Helper()
	if err := s.Put(t.Context(), "in/a.csv", strings.NewReader("a\n"), store.PutOptions{Size: 2}); err != nil {
		t.Fatal(err)
	}
}

func TestBuckets(t *testing.T) {
	s3 := servers.VersityGW(t)
	servers.SetAWSEnvironment(t, s3.Endpoint)
	for _, url := range []func(string) string{
		func(path string) string { return "s3://" + s3.Name + "/" + path }, servers.GCS(t).URL, servers.Azure(t).URL,
	} {
		s := openFolder(t, url(""))
		want(t, url("in/"), AsEither, "reach credentials list read? write")
		putSample(t, s)
		want(t, url("in/a.csv"), AsSource, "reach credentials list read")
		want(t, url("in/*.csv"), AsEither, "reach credentials list read write")
		want(t, "parquet:"+url("out"), AsEither, "reach credentials list read? write")
		want(t, strings.Replace(url(""), "://test", "://absent", 1), AsSource, "reach credentials list!")
		if page, err := s.(store.Bucket).List(t.Context(), store.ListRequest{}); err != nil || len(page.Objects) != 1 {
			t.Errorf("%s now holds %v, %v", s.URL(""), page.Objects, err)
		}
	}
}

func TestPermissions(t *testing.T) {
	c := servers.Azure(t)
	putSample(t, openFolder(t, c.URL("")))
	allowed := func(permissions sas.ContainerPermissions) string {
		return "az://" + c.Name + "/in/?endpoint=" + c.Endpoint + "&" + c.SAS(t, permissions)
	}
	readOnly, writeOnly := allowed(sas.ContainerPermissions{Read: true, List: true}), allowed(sas.ContainerPermissions{Write: true})
	want(t, readOnly, AsEither, "reach credentials list read write?")
	want(t, readOnly, AsDestination, "reach credentials list read write!")
	want(t, writeOnly, AsDestination, "reach credentials list? write")
	want(t, writeOnly, AsEither, "reach credentials list! write")
	want(t, allowed(sas.ContainerPermissions{List: true}), AsSource, "reach credentials list read!")
	want(t, strings.Replace(c.URL(""), servers.AzureKey, "aHVudGVy", 1), AsEither, "reach credentials!")
}

func TestFolders(t *testing.T) {
	f := servers.SFTP(t)
	putSample(t, openFolder(t, f.Dir))
	for prefix, url := range map[string]func(string) string{"": func(path string) string { return f.Dir + "/" + path }, "reach credentials ": f.URL} {
		read := map[bool]string{true: "read", false: "read?"}[prefix == ""] // a server may delete what is read
		want(t, url(""), AsEither, prefix+"list "+read+" write")
		want(t, url("new/deep"), AsEither, prefix+"list!")
		want(t, url("new/deep"), AsDestination, prefix+"list write")
	}
	if left, _ := os.ReadDir(f.Dir); len(left) != 1 {
		t.Errorf("the folder now holds %v", left)
	}
	want(t, strings.Replace(f.URL(""), "SHA256:", "SHA256:x", 1), AsEither, "reach!")
	want(t, strings.Replace(f.URL(""), f.User+"@", "absent@", 1), AsEither, "reach credentials!")
}

func TestFTP(t *testing.T) {
	f := servers.FTP(t, servers.FTPOddities{DeletesOnRead: true})
	putSample(t, openFolder(t, f.Dir))
	want(t, f.URL(""), AsEither, "reach credentials list read? write")
	want(t, f.URL("new/deep"), AsEither, "reach credentials list!")
	want(t, f.URL("new/deep"), AsDestination, "reach credentials list write")
	if left, _ := os.ReadDir(f.Dir); len(left) != 1 {
		t.Errorf("the folder now holds %v", left)
	}
	want(t, strings.Replace(f.URL(""), servers.FTPPassword, "aHVudGVy", 1), AsEither, "reach credentials!")
	want(t, strings.Replace(f.URL(""), "ca-file="+f.Certificate+"&", "", 1), AsEither, "reach!")
}

func TestMistakes(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	want(t, "gs://b/?endpoint="+gone.URL, AsEither, "reach!")
	want(t, "postgres://u@"+gone.Listener.Addr().String()+"/d", AsEither, "reach!")
	want(t, "gs://b/[?endpoint="+gone.URL, AsEither, "address!")
	want(t, "gs://b/?endpiont="+gone.URL, AsEither, "address!")
}

func TestDatabases(t *testing.T) {
	url := servers.Postgres(t)
	want(t, url, AsEither, "reach credentials list write")
	want(t, url+"&default_transaction_read_only=on", AsEither, "reach credentials list write!")
	want(t, strings.Replace(url, "sluice@", "absent:aHVudGVy@", 1), AsEither, "reach credentials!")
	want(t, strings.Replace(url, "/test", "/absent", 1), AsEither, "reach list!")

	file := t.TempDir() + "/a.sqlite"
	want(t, file, AsEither, "reach list write")
	if err := os.WriteFile(file, []byte(strings.Repeat("text\n", 100)), 0o644); err != nil {
		t.Fatal(err)
	}
	want(t, file, AsEither, "reach!")
}
