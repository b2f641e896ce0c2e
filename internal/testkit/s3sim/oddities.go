package s3sim

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Oddities are the ways in which real servers and accounts depart from plain S3.
type Oddities struct {
	// RewritesAcceptEncoding breaks a signature that covers that header, as Google's endpoint does.
	RewritesAcceptEncoding bool
	// UnpacksGzip serves a gzip-encoded file unpacked unless gzip is accepted, as R2 does.
	UnpacksGzip bool
	// PacksGzip packs a plain file if gzip is accepted, as proxies do.
	PacksGzip bool
	// MaxParts, if set, is the highest part number. Scaleway's is 1,000.
	MaxParts int
	// OpaqueETags gives uploads an ETag that only looks like their MD5.
	OpaqueETags bool
	// ClockAhead is how far the server's clock is from the client's.
	ClockAhead time.Duration
	// Demands are the headers without which the bucket's policy denies a new file.
	Demands http.Header
}

// maxSkew is how far from S3's own time a signature's may be.
const maxSkew = 15 * time.Minute

// objection returns the refusal that the oddities call for, if any.
func (o Oddities) objection(req Request) Fault {
	header := req.HTTP.Header
	signed, err := time.Parse("20060102T150405Z", header.Get("X-Amz-Date"))
	part, _ := strconv.Atoi(req.Query.Get("partNumber"))
	switch {
	case o.RewritesAcceptEncoding && strings.Contains(header.Get("Authorization"), "accept-encoding"):
		return Fault{Status: http.StatusForbidden, Code: "SignatureDoesNotMatch"}
	case err == nil && (time.Since(signed)+o.ClockAhead).Abs() > maxSkew:
		return Fault{Status: http.StatusForbidden, Code: "RequestTimeTooSkewed"}
	case o.MaxParts > 0 && part > o.MaxParts:
		return Fault{Status: http.StatusBadRequest, Code: "InvalidArgument"}
	case req.Op == Put, req.Op == Copy, req.Op == BeginUpload:
		for name := range o.Demands {
			if header.Get(name) != o.Demands.Get(name) {
				return AccessDenied
			}
		}
	}
	return Fault{}
}

// transcode answers a read with other bytes than are stored, if the oddities
// call for that. Such a reply has no length and a weak ETag, and ignores ranges.
func (x *exchange) transcode(file *File) bool {
	encoded, accepted := file.Header.Get("Content-Encoding") == "gzip", strings.Contains(x.HTTP.Header.Get("Accept-Encoding"), "gzip")
	unpack, pack := x.odd.UnpacksGzip && encoded && !accepted, x.odd.PacksGzip && !encoded && accepted
	if !unpack && !pack {
		return false
	}
	if x.Header().Del("Content-Encoding"); pack {
		x.Header().Set("Content-Encoding", "gzip")
	}
	x.Header().Set("Etag", `W/"`+file.ETag+`"`)
	_ = http.NewResponseController(x.ResponseWriter).Flush()
	// The client may leave at any time.
	if pack {
		packer, _ := gzip.NewWriterLevel(x, gzip.NoCompression)
		_, _ = packer.Write(file.Body)
		_ = packer.Close()
	} else if unpacked, err := gzip.NewReader(bytes.NewReader(file.Body)); err == nil {
		_, _ = io.Copy(x, unpacked)
	}
	return true
}

// keptHeaders returns those of an upload's headers that are served with the file.
func keptHeaders(sent http.Header) http.Header {
	kept := http.Header{}
	for name, values := range sent {
		switch name {
		case "Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition", "Cache-Control":
			kept[name] = values
		default:
			if strings.HasPrefix(name, "X-Amz-Meta-") {
				kept[name] = values
			}
		}
	}
	return kept
}
