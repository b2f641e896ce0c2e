// Package s3sim simulates S3 for tests and benchmarks: its latency, its faults,
// and buckets of millions of keys. It is addressed path style, and checks no
// signatures.
package s3sim

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Options say how a [Server] behaves. The zero value is S3 without delay or faults.
type Options struct {
	// Latency is added to every request, and EntryLatency for each entry listed.
	Latency, EntryLatency time.Duration
	// Faults is the share of requests that are throttled, cut off or given a short page.
	Faults float64
	// Seed fixes the sequence of those faults.
	Seed uint64
	// Quirky makes it a look-alike that loses keys after start-after and ignores
	// the conditions on reads and writes.
	Quirky bool
	// PageSize is 1,000 unless set.
	PageSize int
	// Region, if set, redirects the requests that are signed for another.
	Region string

	Oddities
}

// Realistic returns latencies near S3's own: a full page takes 100 ms.
func Realistic() Options {
	return Options{Latency: 25 * time.Millisecond, EntryLatency: 75 * time.Microsecond}
}

// A Server is an [http.Handler] that holds buckets.
type Server struct {
	// URL is the endpoint of a server that [Start] returned.
	URL string

	opts Options

	mu       sync.Mutex
	buckets  map[string]*Bucket
	uploads  map[string]*upload
	uploadID int
	counts   map[Op]int
	random   *rand.Rand
	script   func(Request) Fault
}

// New returns a server with no buckets.
func New(opts Options) *Server {
	opts.PageSize = cmp.Or(opts.PageSize, 1000)
	return &Server{
		opts: opts, random: rand.New(rand.NewPCG(opts.Seed, 0)),
		buckets: map[string]*Bucket{}, uploads: map[string]*upload{}, counts: map[Op]int{},
	}
}

// Start serves a new server on loopback until the test ends.
func Start(t testing.TB, opts Options) *Server {
	s := New(opts)
	listener := httptest.NewServer(s)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.URL = listener.URL
	return s
}

// Bucket returns a bucket, which it makes if need be.
func (s *Server) Bucket(name string) *Bucket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[name] == nil {
		s.buckets[name] = &Bucket{written: map[string]*File{}}
	}
	return s.buckets[name]
}

func (s *Server) existingBucket(name string) *Bucket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buckets[name]
}

// Counts returns how many requests of each kind have arrived, refused ones included.
func (s *Server) Counts() map[Op]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counts)
}

// ResetCounts starts [Server.Counts] again from nothing.
func (s *Server) ResetCounts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.counts)
}

// An exchange is a request that is being answered.
type exchange struct {
	http.ResponseWriter
	Request
	bucket *Bucket
	fault  Fault
	odd    *Oddities
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{ResponseWriter: w, Request: parseRequest(r), odd: &s.opts.Oddities}
	x.bucket, x.fault = s.existingBucket(x.Bucket), s.admit(x.Request)
	time.Sleep(s.opts.Latency)

	if x.Header().Set("Server", "AmazonS3"); s.opts.Quirky {
		x.Header().Set("Server", "s3sim")
		for _, condition := range []string{"If-Match", "If-None-Match"} {
			r.Header.Del(condition)
		}
	}
	x.Header().Set("X-Amz-Bucket-Region", cmp.Or(s.opts.Region, x.Region(), "us-east-1"))
	if s.opts.ClockAhead != 0 {
		x.Header().Set("Date", time.Now().Add(s.opts.ClockAhead).UTC().Format(http.TimeFormat))
	}
	x.fault = cmp.Or(x.odd.objection(x.Request), x.fault)
	switch {
	case x.fault.Status != 0:
		x.refuse(x.fault.Status, x.fault.Code)
	case s.opts.Region != "" && x.Region() != "" && x.Region() != s.opts.Region:
		x.refuse(http.StatusMovedPermanently, "PermanentRedirect")
	case x.bucket == nil && x.Op != CreateBucket:
		x.refuse(http.StatusNotFound, "NoSuchBucket")
	default:
		s.answerWithFault(x)
	}
}

func (s *Server) answer(x *exchange) {
	switch x.Op {
	case List:
		s.list(x)
	case Get, Head:
		x.get()
	case Put:
		x.put()
	case Copy:
		s.copy(x)
	case Delete:
		x.delete()
	case BeginUpload:
		s.beginUpload(x)
	case PutPart, CopyPart:
		s.putPart(x)
	case CompleteUpload:
		s.completeUpload(x)
	case AbortUpload:
		s.abortUpload(x)
	case ListUploads:
		s.listUploads(x)
	case CreateSession:
		x.reply("CreateSessionResult", "<Credentials><AccessKeyId>session</AccessKeyId><SecretAccessKey>session</SecretAccessKey>"+
			"<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials>", timestamp(time.Now().Add(5*time.Minute)))
	case CreateBucket:
		s.Bucket(x.Bucket)
	case Locate:
		x.reply("LocationConstraint", "%s", s.opts.Region)
	default:
		x.refuse(http.StatusNotImplemented, "NotImplemented")
	}
}

func (x *exchange) refuse(status int, code string) {
	x.WriteHeader(status)
	x.reply("Error", "<Code>%s</Code><Message>%s</Message>", code, http.StatusText(status))
}

func (x *exchange) reply(root, format string, args ...any) {
	fmt.Fprintf(x, "%s<%s>%s</%[2]s>", xmlDeclaration, root, fmt.Sprintf(format, args...))
}

const xmlDeclaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

var escapeXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;").Replace

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
