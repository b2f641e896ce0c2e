package s3sim

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// minPartSize is S3's limit for every part but the last.
const minPartSize = 5 << 20

// An upload is a multipart upload in progress. The server's mutex guards its parts.
type upload struct {
	bucket, key string
	began       time.Time
	header      http.Header
	parts       map[string]*File // by number
}

// Uploads returns how many multipart uploads are neither complete nor aborted.
func (s *Server) Uploads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.uploads)
}

func (s *Server) beginUpload(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploadID++
	s.uploads[strconv.Itoa(s.uploadID)] = &upload{bucket: x.Bucket, key: x.Key, began: time.Now(), header: keptHeaders(x.HTTP.Header), parts: map[string]*File{}}
	x.reply("InitiateMultipartUploadResult", "<UploadId>%d</UploadId>", s.uploadID)
}

// withUpload calls use under the server's mutex, or refuses an unknown upload.
func (s *Server) withUpload(x *exchange, use func(id string, u *upload)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id := x.Query.Get("uploadId"); s.uploads[id] != nil {
		use(id, s.uploads[id])
	} else {
		x.refuse(http.StatusNotFound, "NoSuchUpload")
	}
}

func (s *Server) putPart(x *exchange) {
	var part *File
	if x.Op == CopyPart {
		part = s.copySource(x)
	} else {
		part = x.receive()
	}
	if part == nil {
		return
	}
	s.withUpload(x, func(_ string, u *upload) {
		u.parts[x.Query.Get("partNumber")] = part
		if x.Header().Set("Etag", `"`+part.ETag+`"`); x.Op == CopyPart {
			x.reply("CopyPartResult", `<ETag>"%s"</ETag>`, part.ETag)
		}
	})
}

func (s *Server) completeUpload(x *exchange) {
	var named struct {
		Part []struct{ PartNumber, ETag string }
	}
	if err := xml.NewDecoder(x.HTTP.Body).Decode(&named); err != nil || len(named.Part) == 0 {
		x.refuse(http.StatusBadRequest, "MalformedXML")
		return
	}
	s.withUpload(x, func(id string, u *upload) {
		var bodies [][]byte
		var sums []byte
		var pieces []Piece
		for i, want := range named.Part {
			part := u.parts[want.PartNumber]
			if part == nil || want.ETag == "" || !part.meets(want.ETag) || part.size() < minPartSize && i < len(named.Part)-1 {
				x.refuse(http.StatusBadRequest, "InvalidPart")
				return
			}
			bodies, pieces = append(bodies, part.Body), append(pieces, part.Pieces...)
			sums, _ = hex.AppendDecode(sums, []byte(part.ETag))
		}
		// As on S3, the file is dated when its upload began.
		file := File{Body: bytes.Join(bodies, nil), Pieces: pieces, Header: u.header, ModTime: u.began, ETag: fmt.Sprintf("%x-%d", md5.Sum(sums), len(bodies))}
		if x.store(file.complete()) {
			delete(s.uploads, id)
			x.reply("CompleteMultipartUploadResult", `<ETag>"%s"</ETag>`, file.ETag)
		}
	})
}

// size returns the size of a part, even if its body was not kept.
func (f *File) size() int64 {
	if len(f.Pieces) == 1 {
		return f.Pieces[0].Size
	}
	return int64(len(f.Body))
}

func (s *Server) abortUpload(x *exchange) {
	s.withUpload(x, func(id string, _ *upload) {
		delete(s.uploads, id)
		x.WriteHeader(http.StatusNoContent)
	})
}

func (s *Server) listUploads(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found strings.Builder
	for id, u := range s.uploads {
		if u.bucket == x.Bucket && strings.HasPrefix(u.key, x.Query.Get("prefix")) {
			fmt.Fprintf(&found, "<Upload><Key>%s</Key><UploadId>%s</UploadId></Upload>", escapeXML(u.key), id)
		}
	}
	x.reply("ListMultipartUploadsResult", "%s", &found)
}
