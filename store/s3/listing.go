package s3

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/sluice/store"
)

// A listing is a ListObjectsV2 reply, with its keys still encoded.
type listing struct {
	objects   []store.Object
	folders   []string
	token     string
	truncated bool
	encoding  string
}

func decodePage(body []byte) (store.Page, error) {
	l, ok := scanListing(body)
	if !ok {
		var err error
		if l, err = unmarshalListing(body); err != nil {
			return store.Page{}, err
		}
	}
	return l.page()
}

// unmarshalListing reads any XML, slowly. It takes the replies that the scanner
// declines, and so is the one to say what is wrong with them.
func unmarshalListing(body []byte) (listing, error) {
	var doc struct {
		XMLName  xml.Name
		Contents []struct {
			Key, ETag    string
			Size         int64
			LastModified time.Time
		}
		CommonPrefixes                      []struct{ Prefix string }
		NextContinuationToken, EncodingType string
		IsTruncated                         bool
	}
	err := xml.Unmarshal(body, &doc)
	switch root := doc.XMLName.Local; {
	case root != "" && root != "Error" && root != "ListBucketResult" && root != "ListObjectsV2Result":
		return listing{}, fmt.Errorf("the reply is <%.40s>, not a listing; check that the endpoint is an S3 server's, without the bucket", root)
	case root == "Error":
		return listing{}, fmt.Errorf("%w: the server failed while it was listing", store.ErrTransient)
	case err != nil:
		return listing{}, fmt.Errorf("%w: the listing is cut short or garbled: %w", store.ErrTransient, err)
	}
	l := listing{token: doc.NextContinuationToken, truncated: doc.IsTruncated, encoding: doc.EncodingType}
	for _, c := range doc.Contents {
		l.objects = append(l.objects, store.Object{Key: c.Key, Size: c.Size, ModTime: c.LastModified, ETag: unquote(c.ETag)})
	}
	for _, p := range doc.CommonPrefixes {
		l.folders = append(l.folders, p.Prefix)
	}
	return l, nil
}

func (l listing) page() (store.Page, error) {
	page := store.Page{Objects: l.objects, Folders: l.folders}
	if l.truncated {
		if page.Next = l.token; l.token == "" {
			return store.Page{}, errors.New("the listing goes on, but the server gave no continuation token; it must support ListObjectsV2")
		}
	}
	for i := range page.Objects {
		if o := &page.Objects[i]; o.ETag == "" {
			o.ModTime = o.ModTime.Truncate(time.Second) // as headers give it, so that both name one version
		}
	}
	if l.encoding != "url" { // a server that ignores the request for it does not echo it
		return page, nil
	}
	d := keyDecoder{keys: len(page.Objects) + len(page.Folders)}
	for i := range page.Objects {
		d.decode(&page.Objects[i].Key)
	}
	for i := range page.Folders {
		d.decode(&page.Folders[i])
	}
	if d.err != nil {
		return store.Page{}, d.err
	}
	return page, nil
}

// A keyDecoder is url.QueryUnescape with one allocation for a page. Every key
// under a folder such as year=2026 needs it.
type keyDecoder struct {
	keys    int // yet to be decoded
	decoded strings.Builder
	err     error
}

func (d *keyDecoder) decode(key *string) {
	d.keys--
	if strings.IndexByte(*key, '+') >= 0 {
		*key = strings.ReplaceAll(*key, "+", " ")
	}
	rest := *key
	at := strings.IndexByte(rest, '%')
	if at < 0 {
		return
	}
	if d.decoded.Cap() == 0 {
		d.decoded.Grow(min(len(rest), maxKeyBytes) * min(d.keys+1, pageSize))
	}
	start := d.decoded.Len()
	for ; at >= 0; at = strings.IndexByte(rest, '%') {
		if at+2 >= len(rest) || hexDigit(rest[at+1])|hexDigit(rest[at+2]) == notHex {
			d.err = fmt.Errorf("the listing holds a badly encoded key, %.200q", *key)
			return
		}
		d.decoded.WriteString(rest[:at])
		d.decoded.WriteByte(hexDigit(rest[at+1])<<4 | hexDigit(rest[at+2]))
		rest = rest[at+3:]
	}
	d.decoded.WriteString(rest)
	*key = d.decoded.String()[start:]
}

const notHex = 0xff

func hexDigit(c byte) byte {
	switch letter := c | 0x20; {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= letter && letter <= 'f':
		return letter - 'a' + 10
	}
	return notHex
}

func unquote(etag string) string { return strings.Trim(etag, `"`) }
