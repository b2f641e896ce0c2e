// Package s3 is the store for Amazon S3 and the servers that imitate it.
//
// Configuration, credentials, endpoints, signatures and multipart uploads are
// the AWS SDK's. The requests that a run makes by the thousand skip its
// middleware. Nothing here retries: wrap the store in [store.Retrying].
package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/sluice/store"
)

// Options override what the AWS CLI would take from its environment variables
// and files. The zero value overrides nothing.
type Options struct {
	// Endpoint is the URL of a server other than Amazon's.
	Endpoint string
	// Region is tried first. The bucket's own is followed if it differs.
	Region  string
	Profile string
	// RoleARN is assumed with the other credentials.
	RoleARN string
	// ExternalID is what the role's owner asks of those who assume it.
	ExternalID string
	// AccessPoint is the ARN of an access point through which the bucket is reached.
	AccessPoint string

	AccessKeyID, SecretAccessKey, SessionToken string

	// Anonymous sends no credentials, as also happens when none can be found.
	Anonymous bool
	// RequesterPays accepts the charges of a bucket that passes them on.
	RequesterPays bool
	// VirtualHosted puts the bucket in Endpoint's host name instead of its path.
	VirtualHosted bool
	// Seek says whether the server keeps S3's order and start-after. If nil, its
	// Server header decides.
	Seek *bool
	// OpaqueETags says that an ETag which looks like a file's MD5 is not.
	OpaqueETags bool

	// The rest go with each new file. Encryption is AES256, aws:kms or
	// aws:kms:dsse, and is aws:kms by default if there is a KMSKey.
	Encryption, KMSKey string
	// ACL is a canned one, such as bucket-owner-full-control.
	ACL          string
	StorageClass string
}

// A Store is one bucket.
type Store struct {
	bucket string
	// target is the bucket or its access point, as requests name it.
	target string
	id     string
	opts   Options
	// service is the canonical URL of the endpoint, or "" for Amazon's.
	service   string
	directory bool // an S3 Express directory bucket

	config      aws.Config
	credentials *credentialSource
	transport   *http.Transport
	signer      *signer
	// writeHeader holds the options that go with each new file.
	writeHeader http.Header

	route  atomic.Pointer[route]
	server atomic.Pointer[server]
	// uncopyable holds the names of buckets that this one was refused a copy from.
	uncopyable   sync.Map
	copyPartSize int64
}

var (
	_ store.Bucket = (*Store)(nil)
	_ store.Copier = (*Store)(nil)
)

// Open returns a bucket. It sends no request.
func Open(ctx context.Context, bucket string, opts Options) (*Store, error) {
	s := &Store{bucket: bucket, opts: opts, directory: strings.HasSuffix(bucket, "--x-s3"), copyPartSize: copyPartSize}
	if err := s.configure(ctx); err != nil {
		return nil, &store.Error{Op: "open", URL: s.URL(""), Err: err}
	}
	return s, nil
}

func (s *Store) configure(ctx context.Context) (err error) {
	if s.bucket == "" || strings.ContainsAny(s.bucket, "/?#%@ ") {
		return errors.New("that is not a bucket's name; write s3://BUCKET/PATH")
	}
	if s.writeHeader, err = s.opts.writeHeader(); err != nil {
		return err
	}
	if s.target, err = s.opts.target(s.bucket); err != nil {
		return err
	}
	if s.config, err = loadConfig(ctx, s.opts); err != nil {
		return err
	}
	s.credentials = newCredentialSource(s.config, s.opts)
	s.transport = newTransport(s.config)
	s.signer = newSigner()

	if s.service, err = canonicalService(configuredEndpoint(s.config, s.opts)); err != nil {
		return err
	}
	if s.id = s.service + "/" + s.bucket + "/"; s.service == "" {
		s.id = s.URL("")
		s.server.Store(&amazon)
	}
	if err := s.moveTo(ctx, s.config.Region); err != nil {
		return fmt.Errorf("finding its endpoint: %w", err)
	}
	return nil
}

// URL implements [store.Store].
func (s *Store) URL(key string) string { return "s3://" + s.bucket + "/" + key }

// ID implements [store.Store]. Amazon's buckets are one name space, so their IDs
// leave the region's endpoint out.
func (s *Store) ID(key string) string { return s.id + key }

// Close implements [store.Store].
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}
