package azure

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"example.com/sluice/store"
)

// A listing is a List Blobs reply, in the service's order.
type listing struct {
	store.Page
	// lastBlob is the last blob's name, even if it is a folder's and so not in Page.
	lastBlob string
	// hierarchical says that the reply gave resource types, as only such accounts do.
	hierarchical bool
}

func (l *listing) addBlob(blob store.Object, resourceType string, markedAsFolder bool) {
	l.lastBlob, l.hierarchical = blob.Key, l.hierarchical || resourceType != ""
	if resourceType != "directory" && !markedAsFolder {
		l.Objects = append(l.Objects, blob)
	}
}

// A scanPolicy reads a listing before the SDK can, which takes longer over a page
// than the service does. A reply that the scanner declines goes on to the SDK.
type scanPolicy struct{}

type scanKey struct{}

// withScan asks for a request's listing to be put in *into, if it can be scanned.
func withScan(ctx context.Context, into **listing) context.Context {
	return context.WithValue(ctx, scanKey{}, into)
}

func (scanPolicy) Do(request *policy.Request) (*http.Response, error) {
	reply, err := request.Next()
	into, wanted := request.Raw().Context().Value(scanKey{}).(**listing)
	if err != nil || !wanted || reply.StatusCode != http.StatusOK {
		return reply, err
	}
	body, err := runtime.Payload(reply)
	if *into = scan(string(body)); *into != nil {
		reply.Body = http.NoBody
	}
	return reply, err
}

// scan reads the XML that the service writes, or returns nil for anything else.
// In it, a < only ever opens a tag, so an element can be found by its text.
func scan(text string) *listing {
	_, text, _ = strings.Cut(text, "<Blobs>")
	l := &listing{}
	for ok := true; ok; {
		var entry string
		if entry, text, ok = cutElement(text, "<Blob>", "</Blob>"); ok {
			ok = l.scanBlob(entry)
		} else if entry, text, ok = cutElement(text, "<BlobPrefix>", "</BlobPrefix>"); ok {
			ok = l.scanFolder(entry)
		} else if text, ok = strings.CutPrefix(text, "</Blobs>"); ok && l.scanEnd(text) {
			return l
		} else {
			break
		}
	}
	return nil
}

func (l *listing) scanBlob(entry string) bool {
	name, rest, named := cutText(entry, "<Name>", "</Name>")
	properties, rest, described := cutElement(rest[max(strings.Index(rest, "<Properties>"), 0):], "<Properties>", "</Properties>")
	size, sizeErr := strconv.ParseInt(field(properties, "<Content-Length>"), 10, 64)
	modified, timeErr := time.Parse(http.TimeFormat, field(properties, "<Last-Modified>"))
	etag := field(properties, "<Etag>")
	// Users name their metadata, so it can hold any tag, even the one that ended entry.
	whole := strings.Count(rest, "<Metadata>") == strings.Count(rest, "</Metadata>")
	if !named || !described || !whole || sizeErr != nil || timeErr != nil || etag == "" || strings.ContainsAny(etag, `&"`) {
		return false
	}
	markedAsFolder := strings.Contains(strings.ToLower(rest), "<"+folderMark+">true<")
	// The clones let go of the reply, which is ten times their size.
	l.addBlob(store.Object{Key: strings.Clone(name), Size: size, ModTime: modified, ETag: strings.Clone(etag)}, field(properties, "<ResourceType>"), markedAsFolder)
	return true
}

func (l *listing) scanFolder(entry string) bool {
	name, rest, named := cutText(entry, "<Name>", "</Name>")
	l.Folders, l.hierarchical = append(l.Folders, strings.Clone(name)), l.hierarchical || strings.Contains(rest, "<Properties")
	return named
}

func (l *listing) scanEnd(text string) bool {
	marker, text, _ := cutText(text, "<NextMarker>", "</NextMarker>")
	l.Next = strings.Clone(marker)
	text = strings.TrimPrefix(strings.TrimPrefix(text, "<NextMarker/>"), "<NextMarker />")
	return strings.TrimSpace(text) == "</EnumerationResults>"
}

// cutElement takes an element off the start of text.
func cutElement(text, opening, closing string) (content, rest string, ok bool) {
	if inside, opened := strings.CutPrefix(text, opening); opened {
		if content, rest, ok = strings.Cut(inside, closing); ok {
			return content, rest, true
		}
	}
	return "", text, false
}

var entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'")

// cutText is cutElement for one that holds only plain text, which it unescapes.
func cutText(text, opening, closing string) (content, rest string, ok bool) {
	content, rest, ok = cutElement(text, opening, closing)
	if !ok || strings.ContainsAny(content, "<\r") || strings.Contains(content, "&#") {
		return "", text, false
	}
	if strings.Contains(content, "&") {
		content = entities.Replace(content)
	}
	return content, rest, true
}

// field returns the text that follows a tag, or "".
func field(properties, tag string) string {
	_, text, _ := strings.Cut(properties, tag)
	text, _, _ = strings.Cut(text, "<")
	return text
}
