package stores

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"
)

// A simulator answers GCS and Azure listings from an index. The emulators scan
// every key for each request, so they cannot hold many, and they have none of
// the real services' variety.
type simulator struct {
	keys []string
	// order is the service's. A nil one is byte order.
	order func(a, b string) int
	// maxEntries, if set, makes pages short.
	maxEntries int
	// hierarchical and ignoresStart are kinds of Azure account.
	hierarchical, ignoresStart bool

	requests atomic.Int64
}

func utf16Order(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

func slashFirst(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "/"), strings.Split(b, "/"), utf16Order)
}

// start returns the simulator's host and port.
func (s *simulator) start(t testing.TB) string {
	if s.order == nil {
		s.order = strings.Compare
	}
	s.keys = slices.SortedFunc(slices.Values(s.keys), s.order)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		switch {
		case r.URL.Path == "/storage/v1/b/b/o":
			s.listGCS(w, r)
		case r.FormValue("comp") == "list":
			s.listAzure(w, r)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// page returns entries, of which folders end in a slash. Its tokens are indexes.
func (s *simulator) page(prefix, from, before, delimiter, token, limit string, pageSize int) (entries []string, next string) {
	most, _ := strconv.Atoi(limit)
	most = min(cmp.Or(most, pageSize), cmp.Or(s.maxEntries, pageSize))
	i, _ := strconv.Atoi(token)
	for _, least := range []string{prefix, from} {
		at, _ := slices.BinarySearchFunc(s.keys, least, s.order)
		i = max(i, at)
	}
	for i < len(s.keys) && strings.HasPrefix(s.keys[i], prefix) && (before == "" || s.keys[i] < before) {
		if len(entries) == most {
			return entries, strconv.Itoa(i)
		}
		entry := s.keys[i]
		if name, _, nested := strings.Cut(entry[len(prefix):], "/"); nested && delimiter != "" {
			entry = prefix + name + "/"
			i += sort.Search(len(s.keys)-i, func(n int) bool { return !strings.HasPrefix(s.keys[i+n], entry) })
		} else {
			i++
		}
		entries = append(entries, entry)
	}
	return entries, ""
}

func (s *simulator) listGCS(w http.ResponseWriter, r *http.Request) {
	v := r.FormValue
	entries, next := s.page(v("prefix"), v("startOffset"), v("endOffset"), v("delimiter"), v("pageToken"), v("maxResults"), 1000)
	out := bufio.NewWriterSize(w, 64<<10)
	defer out.Flush()
	var folders []string
	separator := ""
	fmt.Fprint(out, `{"items":[`)
	for _, entry := range entries {
		if strings.HasSuffix(entry, "/") {
			folders = append(folders, entry)
			continue
		}
		name, _ := json.Marshal(entry)
		fmt.Fprintf(out, `%s{"name":%s,"size":"1","generation":"1767225600000000","timeCreated":"2026-01-01T00:00:00.000Z"`, separator, name)
		if v("fields") == "" { // a small part of the full record, in the peer's favour
			fmt.Fprint(out, `,"updated":"2026-01-01T00:00:00.000Z"`)
		}
		fmt.Fprint(out, "}")
		separator = ","
	}
	prefixes, _ := json.Marshal(folders)
	fmt.Fprintf(out, `],"prefixes":%s,"nextPageToken":%q}`, prefixes, next)
}

const azureProperties = `<Creation-Time>Thu, 01 Jan 2026 00:00:00 GMT</Creation-Time><Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified>` +
	`<Etag>0x8DE48C8A1B2C3D4</Etag><Content-Length>1</Content-Length><Content-Type>application/octet-stream</Content-Type><Content-Encoding />` +
	`<Content-Language /><Content-CRC64 /><Content-MD5>ndTkYSaMgDT1yFZOFVxnpg==</Content-MD5><Cache-Control /><Content-Disposition />` +
	`<BlobType>BlockBlob</BlobType><AccessTier>Hot</AccessTier><AccessTierInferred>true</AccessTierInferred><LeaseStatus>unlocked</LeaseStatus>` +
	`<LeaseState>available</LeaseState><ServerEncrypted>true</ServerEncrypted>`

func (s *simulator) listAzure(w http.ResponseWriter, r *http.Request) {
	v := r.FormValue
	from := v("startFrom")
	secondLevel := v("delimiter") != "" && strings.Contains(strings.TrimPrefix(from, v("prefix")), "/")
	if secondLevel || strings.ContainsFunc(v("prefix")+from, func(c rune) bool { return c < ' ' || c == 0x7f }) {
		w.Header().Set("X-Ms-Error-Code", "InvalidQueryParameterValue")
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if s.ignoresStart {
		from = ""
	}
	entries, next := s.page(v("prefix"), from, "", v("delimiter"), v("marker"), v("maxresults"), 5000)
	var fileMark, folderMark string
	if s.hierarchical {
		fileMark, folderMark = "<ResourceType>file</ResourceType>", "<Properties><ResourceType>directory</ResourceType></Properties>"
	}
	w.Header().Set("Server", "Windows-Azure-Blob/1.0 Microsoft-HTTPAPI/2.0")
	w.Header().Set("Content-Type", "application/xml")
	out := bufio.NewWriterSize(w, 64<<10)
	defer out.Flush()
	fmt.Fprint(out, "\uFEFF"+`<?xml version="1.0" encoding="utf-8"?><EnumerationResults ServiceEndpoint="e" ContainerName="b"><Blobs>`)
	for _, entry := range entries {
		if strings.HasSuffix(entry, "/") {
			fmt.Fprintf(out, "<BlobPrefix><Name>%s</Name>%s</BlobPrefix>", html.EscapeString(entry), folderMark)
		} else {
			fmt.Fprintf(out, "<Blob><Name>%s</Name><Properties>%s%s</Properties><Metadata /><OrMetadata /></Blob>", html.EscapeString(entry), azureProperties, fileMark)
		}
	}
	fmt.Fprintf(out, "</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", next)
}

func gcsURL(host, bucket string) string { return "gs://" + bucket + "/?endpoint=http://" + host }

func azureURL(host, container string) string {
	return "az://" + container + "/?endpoint=http://" + host + "/test&account=test&accountKey=dGVzdA=="
}
