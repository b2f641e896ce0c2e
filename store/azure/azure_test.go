package azure

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) { servers.MainWithoutLeaks(m) }

func open(t *testing.T, name string, opts Options) *Store {
	t.Helper()
	s, err := Open(name, opts)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func openWithKey(t *testing.T, c servers.AzureContainer) *Store {
	return open(t, c.Name, Options{Endpoint: c.Endpoint, Account: servers.AzureAccount, AccountKey: servers.AzureKey})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s *Store, key string, body []byte) store.Object {
	t.Helper()
	must(t, s.Put(t.Context(), key, bytes.NewReader(body), store.PutOptions{Size: int64(len(body))}))
	version, err := s.Stat(t.Context(), key)
	must(t, err)
	return version
}

func read(t *testing.T, s *Store, key string) ([]byte, error) {
	t.Helper()
	version, err := s.Stat(t.Context(), key)
	must(t, err)
	body, err := s.Open(t.Context(), version, 0, version.Size)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func list(t *testing.T, s *Store, req store.ListRequest) (keys []string) {
	t.Helper()
	for {
		page, err := s.List(t.Context(), req)
		must(t, err)
		for _, object := range page.Objects {
			keys = append(keys, object.Key)
		}
		if req.Token = page.Next; req.Token == "" {
			return keys
		}
	}
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return openWithKey(t, servers.Azure(t)) }, storetest.Quirks{})
}

func TestNamesThatUTF16SortsDifferentlyComeInByteOrder(t *testing.T) {
	s := openWithKey(t, servers.Azure(t))
	keys := []string{"a", "a（1）", "a（2）", "a😀1", "a😀～", "a😀😀", "a😁", "b😀1", "b😀2", "c（1）", "c（2）"}
	for _, key := range keys {
		put(t, s, key, nil)
	}
	for i, after := range append([]string{""}, keys...) {
		for _, limit := range []int{1, 3} {
			if got := list(t, s, store.ListRequest{StartAfter: after, Limit: limit}); !slices.Equal(got, keys[i:]) {
				t.Errorf("after %q in pages of %d: %q", after, limit, got)
			}
		}
	}
	if page, _ := s.List(t.Context(), store.ListRequest{Prefix: "b", Limit: 1}); len(page.Objects) != 1 {
		t.Errorf("with nothing to swap, a page of one holds %v", page.Objects)
	}
}

func TestSeeksOnlyWhereItIsSafe(t *testing.T) {
	const flat, hierarchical = "", "<ResourceType>file</ResourceType>"
	for _, c := range []struct {
		software, properties string
		ordered, seek        bool
	}{
		{"Windows-Azure-Blob/1.0 Microsoft-HTTPAPI/2.0", flat, true, true},
		{"Windows-Azure-Blob/1.0 Microsoft-HTTPAPI/2.0", hierarchical, false, false},
		{"Azurite-Blob/3.37.0", flat, true, true},
		{"Azurite-Blob/3.35.0", flat, true, false},
		{"other", flat, true, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Server", c.software)
			folder := "<Properties/><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>"
			if c.properties == hierarchical {
				folder = "<Properties><ResourceType>directory</ResourceType></Properties>"
			}
			fmt.Fprintf(w, `<EnumerationResults><Blobs><Blob><Name>d</Name>%s</Blob>
				<Blob><Name>d/f</Name><Properties>%s</Properties></Blob></Blobs><NextMarker/></EnumerationResults>`, folder, c.properties)
		}))
		defer server.Close()
		s := open(t, "c", Options{Endpoint: server.URL, Anonymous: true})
		if got := s.Capabilities(); got.Ordered || got.Seek || !got.Grows {
			t.Errorf("before any reply: %+v", got)
		}
		keys := list(t, s, store.ListRequest{})
		if got := s.Capabilities(); got.Ordered != c.ordered || got.Grows == c.ordered || got.Seek != c.seek || !slices.Equal(keys, []string{"d/f"}) {
			t.Errorf("%+v: %+v, keys %q", c, got, keys)
		}
	}
}

func TestCopyStaysInTheService(t *testing.T) {
	source, to := servers.Azure(t), openWithKey(t, servers.Azure(t))
	want := storetest.Noise(9 << 20)
	version := put(t, openWithKey(t, source), "a b", want)
	readOnly := open(t, source.Name, Options{Endpoint: source.Endpoint, SAS: source.SAS(t, sas.ContainerPermissions{Read: true})})
	for name, from := range map[string]*Store{"key": openWithKey(t, source), "sas": readOnly} {
		must(t, to.Copy(t.Context(), from, version, name, store.PutOptions{}))
		if got, err := read(t, to, name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the copy by %s has %d bytes, %v", name, len(got), err)
		}
	}
	elsewhere := open(t, "c", Options{Endpoint: "http://127.0.0.1:1/test", Anonymous: true})
	if err := elsewhere.Copy(t.Context(), readOnly, version, "k", store.PutOptions{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a copy to another service gives %v", err)
	}
}

func TestReadsAreAsStoredOrNamedFailures(t *testing.T) {
	c := servers.Azure(t)
	s := openWithKey(t, c)
	upload := func(key string, opts blockblob.UploadBufferOptions) *blockblob.Client {
		client := c.Client.NewBlockBlobClient(key)
		_, err := client.UploadBuffer(t.Context(), []byte("stored"), &opts)
		must(t, err)
		return client
	}
	upload("encoded", blockblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: new("gzip")}})
	if got, err := read(t, s, "encoded"); string(got) != "stored" {
		t.Errorf("an encoded blob gives %q, %v", got, err)
	}
	_, err := upload("damaged", blockblob.UploadBufferOptions{}).SetHTTPHeaders(t.Context(), blob.HTTPHeaders{BlobContentMD5: make([]byte, 16)}, nil)
	must(t, err)
	_, err = upload("archived", blockblob.UploadBufferOptions{}).SetTier(t.Context(), blob.AccessTierArchive, nil)
	must(t, err)
	for key, want := range map[string]error{"damaged": store.ErrCorrupt, "archived": store.ErrArchived} {
		if _, err := read(t, s, key); !errors.Is(err, want) {
			t.Errorf("%s gives %v", key, err)
		}
	}
}

func TestErrorsHideTheSignature(t *testing.T) {
	c := servers.Azure(t)
	gone := httptest.NewServer(nil)
	gone.Close()
	for _, endpoint := range []string{c.Endpoint, gone.URL} {
		s := open(t, c.Name, Options{Endpoint: endpoint, SAS: "?sv=2025-01-05&sr=c&sp=l&se=2099-01-01&sig=hunter2"})
		if _, err := s.List(t.Context(), store.ListRequest{}); err == nil || strings.Contains(err.Error()+s.ID(""), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("ID is %s, error %v", s.ID(""), err)
		}
	}
}

func TestVariablesServeOnlyTheirOwnAccount(t *testing.T) {
	type variables = map[string]string
	byName := variables{"AZURE_STORAGE_ACCOUNT": "one", "AZURE_STORAGE_SAS_TOKEN": "sig=s"}
	byText := variables{"AZURE_STORAGE_CONNECTION_STRING": "DefaultEndpointsProtocol=https;AccountName=one;AccountKey=a2V5==;EndpointSuffix=example"}
	for _, c := range []struct {
		env  variables
		opts Options
		want string
	}{
		{byName, Options{}, "https://one.blob.core.windows.net sig=s"},
		{byName, Options{Account: "two"}, "https://two.blob.core.windows.net "},
		{byName, Options{Endpoint: "https://other.example"}, "https://other.example "},
		{byName, Options{Anonymous: true}, "https://one.blob.core.windows.net "},
		{byText, Options{}, "https://one.blob.example a2V5=="},
		{byText, Options{Account: "two"}, "https://two.blob.core.windows.net "},
		{variables{"AZURE_STORAGE_KEY": "k"}, Options{Account: "two"}, "https://two.blob.core.windows.net k"},
		{byName, Options{ConnectionString: "BlobEndpoint=https://e.example/;SharedAccessSignature=sig=t"}, "https://e.example/ sig=t"},
		{nil, Options{}, "no storage account"},
		{nil, Options{Account: "two", ConnectionString: byText["AZURE_STORAGE_CONNECTION_STRING"]}, "the connection string is for"},
	} {
		for _, name := range []string{"ACCOUNT", "ACCOUNT_NAME", "KEY", "ACCOUNT_KEY", "SAS_TOKEN", "CONNECTION_STRING"} {
			t.Setenv("AZURE_STORAGE_"+name, c.env["AZURE_STORAGE_"+name])
		}
		o, err := c.opts.resolve()
		if got := o.Endpoint + " " + o.AccountKey + o.SAS; err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%v with %+v gives %q, %v; want %q", c.env, c.opts, got, err, c.want)
		}
	}
}
