// Package gcs makes a Google Cloud Storage bucket a [store.Bucket].
//
// It uses Google's generated JSON client, on which cloud.google.com/go/storage
// is built. That one hides the pages of a listing, and links a gRPC stack that
// adds 19 MB to a program.
package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"
	apihttp "google.golang.org/api/transport/http"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/rest"
)

const googleEndpoint = "https://storage.googleapis.com"

// Options say how to reach a bucket. With none, it is Google's own service, or
// $STORAGE_EMULATOR_HOST, with application default credentials.
type Options struct {
	// Endpoint is a server's URL. Default credentials are never sent over plain HTTP.
	Endpoint string
	// ServiceAccountJSON is the content of a service account's key file.
	ServiceAccountJSON []byte
	// AccessToken is sent as it is, in place of any other credentials, to any Endpoint.
	AccessToken string
	Anonymous   bool
	// BillingProject pays for requests to a requester-pays bucket.
	BillingProject string
	// KMSKey encrypts new files. It is a name such as projects/P/locations/L/keyRings/R/cryptoKeys/K.
	KMSKey string
	// StorageClass is that of new files, such as NEARLINE.
	StorageClass string
}

// A Store is one bucket.
type Store struct {
	bucket    string
	endpoint  string
	objects   *storage.ObjectsService
	client    *http.Client
	transport *http.Transport
	// billing goes with every request.
	billing              []googleapi.CallOption
	kmsKey, storageClass string
	// copyDenied is set once these credentials have failed to read a copy's source.
	copyDenied atomic.Bool
}

var (
	_ store.Bucket = (*Store)(nil)
	_ store.Copier = (*Store)(nil)
)

// Open returns a bucket. It finds credentials, but sends the bucket no request.
func Open(ctx context.Context, bucket string, opts Options) (*Store, error) {
	endpoint := cmp.Or(opts.Endpoint, os.Getenv("STORAGE_EMULATOR_HOST"), googleEndpoint)
	if !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
	}
	endpoint = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/storage/v1")
	s := &Store{bucket: bucket, endpoint: endpoint, transport: rest.NewTransport(), kmsKey: opts.KMSKey, storageClass: strings.ToUpper(opts.StorageClass)}
	if opts.BillingProject != "" {
		s.billing = append(s.billing, billedTo(opts.BillingProject))
	}

	// Tokens are refreshed for as long as the store is open.
	transport, err := s.authorize(context.WithoutCancel(ctx), opts)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrDenied, err)
	}
	s.client = &http.Client{Transport: rest.Watched(transport)}
	service, err := storage.NewService(ctx, option.WithHTTPClient(s.client), option.WithEndpoint(endpoint+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	s.objects = service.Objects
	return s, nil
}

func (s *Store) authorize(ctx context.Context, opts Options) (http.RoundTripper, error) {
	settings := []option.ClientOption{option.WithScopes(storage.DevstorageReadWriteScope), option.WithTelemetryDisabled()}
	emulator := opts.Endpoint == "" && s.emulated()
	switch {
	case opts.AccessToken != "":
		return bearer{s.transport, opts.AccessToken, s.endpoint}, nil
	case len(opts.ServiceAccountJSON) > 0:
		// Other kinds of credential can name local files and programs.
		settings = append(settings, option.WithAuthCredentialsJSON(option.ServiceAccount, opts.ServiceAccountJSON))
	case opts.Anonymous, emulator, strings.HasPrefix(s.endpoint, "http://"):
		return s.transport, nil
	}
	transport, err := apihttp.NewTransport(ctx, s.transport, settings...)
	switch {
	case err == nil:
		return transport, nil
	case len(opts.ServiceAccountJSON) > 0:
		return nil, fmt.Errorf("the key is not a service account's JSON key: %w", err)
	}
	return nil, fmt.Errorf("%w. Run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, or add ?anonymous for a public bucket", err)
}

// A bearer adds a token to the requests for one endpoint, so not after a redirect elsewhere.
type bearer struct {
	http.RoundTripper
	token, endpoint string
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.HasPrefix(b.endpoint+"/", req.URL.Scheme+"://"+req.URL.Host+"/") {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.RoundTripper.RoundTrip(req)
}

// billedTo is a request's option that names the project which pays for it.
type billedTo string

func (project billedTo) Get() (name, value string) { return "userProject", string(project) }

// emulated reports whether the server may be one that ignores some conditions.
func (s *Store) emulated() bool { return s.endpoint != googleEndpoint }

// URL returns gs://bucket/key.
func (s *Store) URL(key string) string { return "gs://" + s.bucket + "/" + key }

// ID is URL, with the endpoint in front of the bucket if it is not Google's.
func (s *Store) ID(key string) string {
	if s.emulated() {
		return s.endpoint + "/" + s.bucket + "/" + key
	}
	return s.URL(key)
}

// Close drops idle connections.
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// objectFields are all that [objectOf] needs.
const objectFields = "name,size,timeCreated,generation"

// objectOf dates a generation by its creation. "updated" also moves when a hold,
// an ACL or the storage class changes, which would deliver the same bytes again.
func objectOf(o *storage.Object) (store.Object, error) {
	created, err := time.Parse(time.RFC3339, o.TimeCreated)
	if err != nil {
		return store.Object{}, fmt.Errorf("the service gives %q no valid time: %w", o.Name, err)
	}
	return store.Object{Key: o.Name, Size: int64(o.Size), ModTime: created.UTC(), ETag: strconv.FormatInt(o.Generation, 10)}, nil
}

func generationOf(version store.Object) (int64, error) {
	generation, err := strconv.ParseInt(version.ETag, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %q is not a generation", store.ErrChanged, version.ETag)
	}
	return generation, nil
}

func (s *Store) noBucket() error {
	return fmt.Errorf("%w: there is no bucket named %s", store.ErrNotFound, s.bucket)
}

// classify turns the client's error into one of the store's kinds.
func classify(err error) error {
	if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Response != nil && !refusal.Temporary() {
		return fmt.Errorf("%w: %w", store.ErrDenied, refusal)
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return rest.HideQuery(err)
	}
	detail := reply.Message
	if detail == "" && !strings.ContainsAny(reply.Body, "<{") {
		detail = strings.TrimSpace(reply.Body) // downloads are refused in plain text
	}
	switch lower := strings.ToLower(detail); {
	case strings.Contains(lower, "requester pays"):
		return fmt.Errorf("%w: %s Add ?billing-project=PROJECT to the URL", store.ErrDenied, detail)
	case reply.Code == http.StatusBadRequest && (strings.Contains(lower, "crc32c") || strings.Contains(lower, "checksum")):
		return fmt.Errorf("%w: %s", store.ErrCorrupt, detail)
	}
	return rest.StatusError(reply.Code, detail)
}
