package s3sim

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

func (x *exchange) get() {
	file := x.bucket.Get(x.Key)
	switch {
	case file == nil:
		x.refuse(http.StatusNotFound, "NoSuchKey")
	case !file.meets(x.HTTP.Header.Get("If-Match")):
		x.refuse(http.StatusPreconditionFailed, "PreconditionFailed")
	case file.Archived && x.Op == Get:
		x.refuse(http.StatusForbidden, "InvalidObjectState")
	default:
		x.Header().Set("Content-Type", "application/octet-stream")
		maps.Copy(x.Header(), file.Header)
		if x.transcode(file) {
			return
		}
		x.Header().Set("Etag", `"`+file.ETag+`"`)
		x.Header().Set("Content-Length", fmt.Sprint(len(file.Body)))
		x.HTTP.Header.Del("If-Match") // ServeContent would insist on the quotes
		http.ServeContent(x, x.HTTP, "", file.ModTime, bytes.NewReader(file.Body))
	}
}

// meets reports whether the file has the ETag that a condition names, if it names one.
func (f *File) meets(ifMatch string) bool {
	return ifMatch == "" || strings.Trim(ifMatch, `"`) == f.ETag
}

func (x *exchange) put() {
	if file := x.receive(); file != nil && x.store(file) {
		x.Header().Set("Etag", `"`+file.ETag+`"`)
	}
}

// receive returns the request's body, or refuses it and returns nil.
func (x *exchange) receive() *File {
	var body bytes.Buffer
	digest, crc := md5.New(), crc32.NewIEEE()
	into := io.MultiWriter(digest, crc)
	if !x.bucket.Forgetful {
		body.Grow(int(max(x.HTTP.ContentLength, 0)))
		into = io.MultiWriter(into, &body)
	}
	size, err := io.Copy(into, x.HTTP.Body)
	if err != nil {
		x.refuse(http.StatusBadRequest, "IncompleteBody")
		return nil
	}
	sum := digest.Sum(nil)
	for header, want := range map[string][]byte{"Content-Md5": sum, "X-Amz-Checksum-Crc32": crc.Sum(nil)} {
		if got := x.HTTP.Header.Get(header); got != "" && got != base64.StdEncoding.EncodeToString(want) {
			x.refuse(http.StatusBadRequest, "BadDigest")
			return nil
		}
	}
	etag := [md5.Size]byte(sum)
	if x.odd.OpaqueETags {
		etag = md5.Sum(sum)
	}
	return File{Body: body.Bytes(), ETag: fmt.Sprintf("%x", etag), Header: keptHeaders(x.HTTP.Header), Pieces: []Piece{{size, [md5.Size]byte(sum)}}}.complete()
}

// store writes a file at the request's key, or refuses to.
func (x *exchange) store(file *File) bool {
	stored := x.bucket.swap(x.Key, file, func(old *File) bool {
		return old == nil || x.HTTP.Header.Get("If-None-Match") != "*" && old.meets(x.HTTP.Header.Get("If-Match"))
	})
	if !stored {
		x.refuse(http.StatusPreconditionFailed, "PreconditionFailed")
	}
	return stored
}

func (x *exchange) delete() {
	if x.store(nil) {
		x.WriteHeader(http.StatusNoContent)
	}
}

func (s *Server) copy(x *exchange) {
	if file := s.copySource(x); file != nil && x.store(file) {
		x.reply("CopyObjectResult", `<ETag>"%s"</ETag><LastModified>%s</LastModified>`, file.ETag, timestamp(file.ModTime))
	}
}

// copySource returns a new file of the bytes that a copy names, or refuses it and returns nil.
func (s *Server) copySource(x *exchange) *File {
	path, _ := url.PathUnescape(x.HTTP.Header.Get("X-Amz-Copy-Source"))
	name, key, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	var source *File
	if bucket := s.existingBucket(name); bucket != nil {
		source = bucket.Get(key)
	}
	var first, last int
	_, err := fmt.Sscanf(x.HTTP.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last)
	switch {
	case source == nil:
		x.refuse(http.StatusNotFound, "NoSuchKey")
	case !source.meets(x.HTTP.Header.Get("X-Amz-Copy-Source-If-Match")):
		x.refuse(http.StatusPreconditionFailed, "PreconditionFailed")
	case source.Archived:
		x.refuse(http.StatusForbidden, "InvalidObjectState")
	case err != nil:
		return File{Body: source.Body, Header: source.Header}.complete()
	case first < 0 || first > last || last >= len(source.Body):
		x.refuse(http.StatusBadRequest, "InvalidArgument")
	default:
		return File{Body: source.Body[first : last+1]}.complete()
	}
	return nil
}
