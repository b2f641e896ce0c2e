package azure

import (
	"encoding/xml"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// reply returns a listing with this XML for names, metadata and the marker.
func reply(name, metadata, marker string) string {
	blob := fmt.Sprintf(`<Blob>%s<Properties><Last-Modified>Thu, 01 Jan 2026 10:00:00 GMT</Last-Modified><Etag>0x8D</Etag>`+
		`<Content-Length>12</Content-Length><Content-MD5 /></Properties>%s<OrMetadata /></Blob>`, name, metadata)
	return `<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Prefix>p</Prefix><Blobs>` +
		blob + "<BlobPrefix>" + name + "</BlobPrefix>" + blob + "</Blobs>" + marker + "</EnumerationResults>"
}

// compareWithSDK reports whether the scanner took text.
func compareWithSDK(t *testing.T, text string) bool {
	t.Helper()
	var decoded container.ListBlobsHierarchySegmentResponse
	if xml.Unmarshal([]byte(text), &decoded) != nil {
		return false
	}
	want, err := listingOf(decoded.Segment, decoded.NextMarker)
	got := scan(text)
	if got != nil && !reflect.DeepEqual(got, want) {
		t.Fatalf("%s\nscans as %+v, want %+v, %v", text, got, want, err)
	}
	return got != nil
}

func TestScanAgreesWithTheSDK(t *testing.T) {
	const name = "<Name>a &amp;lt; b/é</Name>"
	for text, usual := range map[string]bool{
		reply(name, "<Metadata />", "<NextMarker />"):                                    true,
		reply(name, "<Metadata><Etag>x</Etag></Metadata>", "<NextMarker>m</NextMarker>"): true,
		reply(name, "<Metadata><Hdi_isfolder>True</Hdi_isfolder></Metadata>", ""):        true,
		reply(name, "<Metadata><Blob>x</Blob></Metadata>", ""):                           false,
		reply(`<Name Encoded="true">a%EF%BF%BF</Name>`, "", ""):                          false,
		reply("<Name>a&#x9;</Name>", "", ""):                                             false,
		reply("<Name><![CDATA[a]]></Name>", "", ""):                                      false,
		reply(name, "", "<NextMarker>&#65;</NextMarker>"):                                false,
	} {
		if compareWithSDK(t, text) != usual {
			t.Errorf("%s\nshould be scanned: %v", text, usual)
		}
	}
	whole := reply(name, "", "<NextMarker>m</NextMarker>")
	for end := range len(whole) {
		if scan(whole[:end]) != nil {
			t.Fatalf("a reply cut to %q is taken", whole[:end])
		}
	}
}

func FuzzScanAgreesWithTheSDK(f *testing.F) {
	f.Add("a&<b", "Blob", "true", "m&1")
	f.Add("é", "hdi_isfolder", "true", "")
	f.Fuzz(func(t *testing.T, name, tag, value, marker string) {
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
		if name == "" || strings.Trim(strings.ToLower(tag), "abcdefghijklmnopqrstuvwxyz_") != "" {
			return
		}
		metadata := fmt.Sprintf("<Metadata><%s>%s</%[1]s></Metadata>", tag, escape(value))
		compareWithSDK(t, reply("<Name>"+escape(name)+"</Name>", metadata, "<NextMarker>"+escape(marker)+"</NextMarker>"))
	})
}
