package s3sim

import (
	"net/http"
	"net/url"
	"strings"
)

// An Op is a kind of request.
type Op string

// The requests that are understood, and Other for the rest.
const (
	List           Op = "list"
	Get            Op = "get"
	Head           Op = "head"
	Put            Op = "put"
	Copy           Op = "copy"
	Delete         Op = "delete"
	BeginUpload    Op = "begin upload"
	PutPart        Op = "put part"
	CopyPart       Op = "copy part"
	CompleteUpload Op = "complete upload"
	AbortUpload    Op = "abort upload"
	ListUploads    Op = "list uploads"
	CreateBucket   Op = "create bucket"
	CreateSession  Op = "create session"
	Locate         Op = "locate"
	Other          Op = "other"
)

// A Request is what a client asked for.
type Request struct {
	Op          Op
	Bucket, Key string
	Query       url.Values
	HTTP        *http.Request
}

func parseRequest(r *http.Request) Request {
	req := Request{Query: r.URL.Query(), HTTP: r}
	req.Bucket, req.Key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if req.Key == "" {
		req.Op = req.bucketOp()
	} else {
		req.Op = req.keyOp()
	}
	return req
}

func (r Request) bucketOp() Op {
	switch method := r.HTTP.Method; {
	case method == http.MethodPut:
		return CreateBucket
	case method == http.MethodHead, r.Query.Has("location"):
		return Locate
	case method != http.MethodGet:
		return Other
	case r.Query.Has("uploads"):
		return ListUploads
	case r.Query.Has("session"):
		return CreateSession
	}
	return List
}

func (r Request) keyOp() Op {
	method := r.HTTP.Method
	if r.HTTP.Header.Get("X-Amz-Copy-Source") != "" {
		method = "COPY"
	}
	ops := keyOps
	if r.Query.Has("uploadId") {
		ops = uploadOps
	}
	if op, ok := ops[method]; ok {
		return op
	}
	return Other
}

var (
	keyOps    = map[string]Op{"GET": Get, "HEAD": Head, "PUT": Put, "COPY": Copy, "DELETE": Delete, "POST": BeginUpload}
	uploadOps = map[string]Op{"PUT": PutPart, "COPY": CopyPart, "DELETE": AbortUpload, "POST": CompleteUpload}
)

// AccessKey returns the key that signed the request, or "" if it is anonymous.
func (r Request) AccessKey() string { return r.scope(0) }

// Region returns the region that the request is signed for, or "".
func (r Request) Region() string { return r.scope(2) }

// scope returns a field of Credential=KEY/DATE/REGION/SERVICE.
func (r Request) scope(field int) string {
	_, credential, _ := strings.Cut(r.HTTP.Header.Get("Authorization"), "Credential=")
	if fields := strings.SplitN(credential, "/", field+2); len(fields) > field {
		return fields[field]
	}
	return ""
}
