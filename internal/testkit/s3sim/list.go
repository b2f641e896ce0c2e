package s3sim

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// afterAll sorts after every key, since UTF-8 has no such byte.
const afterAll = "\xff"

var pageBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A page is a reply to either version of ListObjects.
type page struct {
	prefix, delimiter, after string
	limit                    int
	urlEncoded               bool

	body      *bytes.Buffer
	entries   int
	truncated bool
}

func (s *Server) list(x *exchange) {
	p := page{
		prefix: x.Query.Get("prefix"), delimiter: x.Query.Get("delimiter"), limit: s.opts.PageSize,
		after: cmp.Or(x.Query.Get("start-after"), x.Query.Get("marker")), urlEncoded: x.Query.Get("encoding-type") == "url",
	}
	if most, err := strconv.Atoi(x.Query.Get("max-keys")); err == nil {
		p.limit = min(p.limit, most)
	}
	serial := s.Counts()[List]
	if x.fault.ShortPage {
		p.limit = min(p.limit, serial%3)
	}
	if token := x.Query.Get("continuation-token"); token != "" {
		_, encoded, _ := strings.Cut(token, ".")
		after, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			x.refuse(http.StatusBadRequest, "InvalidArgument")
			return
		}
		p.after = string(after)
	} else if s.opts.Quirky && x.Query.Get("start-after") != "" {
		// Like a server that walks folders, it takes the start key's own for done.
		p.after = p.after[:strings.LastIndexByte(p.after, '/')+1] + afterAll
	}

	p.body = pageBuffers.Get().(*bytes.Buffer)
	defer pageBuffers.Put(p.body)
	p.body.Reset()
	p.body.WriteString(xmlDeclaration + `<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`)
	x.bucket.read(p.fill)
	p.finish(x, serial)

	time.Sleep(time.Duration(p.entries) * s.opts.EntryLatency)
	x.Header().Set("Content-Type", "application/xml")
	x.Header().Set("Content-Length", strconv.Itoa(p.body.Len()))
	_, _ = p.body.WriteTo(x) // the client may have left
}

// fill writes the entries, and leaves after at the last of them.
func (p *page) fill(c *cursor) {
	c.seek(max(p.prefix, p.after+"\x00"))
	for key, file := c.next(); file != nil && strings.HasPrefix(key, p.prefix); key, file = c.next() {
		opening, closing := "<Contents><Key>", file.listed
		if name, _, nested := strings.Cut(key[len(p.prefix):], p.delimiter); p.delimiter != "" && nested {
			key = p.prefix + name + p.delimiter
			opening, closing = "<CommonPrefixes><Prefix>", "</Prefix></CommonPrefixes>"
			if c.seek(key + afterAll); key <= p.after {
				continue
			}
		}
		if p.entries >= p.limit {
			p.truncated = true
			return
		}
		p.writeKey(opening, key, closing)
		p.entries++
		p.after = key
	}
}

func (p *page) finish(x *exchange, serial int) {
	fmt.Fprintf(p.body, "<Name>%s</Name><KeyCount>%d</KeyCount><MaxKeys>%d</MaxKeys><IsTruncated>%t</IsTruncated>",
		x.Bucket, p.entries, p.limit, p.truncated)
	p.writeKey("<Prefix>", p.prefix, "</Prefix>")
	if p.urlEncoded {
		p.body.WriteString("<EncodingType>url</EncodingType>")
	}
	switch {
	case p.truncated && x.Query.Get("list-type") == "2":
		// The serial number makes each token new, even after an empty page.
		fmt.Fprintf(p.body, "<NextContinuationToken>%d.%s</NextContinuationToken>", serial, base64.StdEncoding.EncodeToString([]byte(p.after)))
	case p.truncated:
		p.writeKey("<NextMarker>", p.after, "</NextMarker>")
	}
	p.body.WriteString("</ListBucketResult>")
}

func (p *page) writeKey(opening, key, closing string) {
	p.body.WriteString(opening)
	if p.urlEncoded {
		p.body.Write(appendURLEncoded(p.body.AvailableBuffer(), key))
	} else {
		p.body.WriteString(escapeXML(key))
	}
	p.body.WriteString(closing)
}

// appendURLEncoded encodes as S3 does: like a form, but leaving slashes.
func appendURLEncoded(b []byte, key string) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range []byte(key) {
		switch {
		case 'a' <= c && c <= 'z', '-' <= c && c <= '9', 'A' <= c && c <= 'Z', c == '_':
			b = append(b, c)
		case c == ' ':
			b = append(b, '+')
		default:
			b = append(b, '%', digits[c>>4], digits[c&15])
		}
	}
	return b
}

func listedXML(f *File) string {
	class := "STANDARD"
	if f.Archived {
		class = "GLACIER"
	}
	return fmt.Sprintf("</Key><LastModified>%s</LastModified><ETag>&quot;%s&quot;</ETag><Size>%d</Size><StorageClass>%s</StorageClass></Contents>",
		timestamp(f.ModTime), f.ETag, len(f.Body), class)
}
