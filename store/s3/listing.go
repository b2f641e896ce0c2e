package s3

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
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
		l.objects = append(l.objects, store.Object{Key: c.Key, Size: c.Size, ModTime: c.LastModified, ETag: c.ETag})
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
		o := &page.Objects[i]
		if err := l.decodeKey(&o.Key); err != nil {
			return store.Page{}, err
		}
		if o.ETag = unquote(o.ETag); o.ETag == "" {
			o.ModTime = o.ModTime.Truncate(time.Second) // as headers give it, so that both name one version
		}
	}
	for i := range page.Folders {
		if err := l.decodeKey(&page.Folders[i]); err != nil {
			return store.Page{}, err
		}
	}
	return page, nil
}

// decodeKey undoes URL encoding, if the server says that it applied it.
func (l listing) decodeKey(key *string) (err error) {
	if l.encoding != "url" || strings.IndexByte(*key, '%') < 0 && strings.IndexByte(*key, '+') < 0 {
		return nil
	}
	if *key, err = url.QueryUnescape(*key); err != nil {
		return fmt.Errorf("the listing holds a badly encoded key: %w", err)
	}
	return nil
}

func unquote(etag string) string { return strings.Trim(strings.TrimPrefix(etag, "W/"), `"`) }
