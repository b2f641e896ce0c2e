package s3_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) { servers.MainWithoutLeaks(m) }

// quick retries without making tests wait.
var quick = store.RetryPolicy{FirstDelay: time.Millisecond, Patience: 100 * time.Millisecond, Stall: time.Minute}

// open returns the bare driver, set up from the environment as the AWS CLI would be.
func open(t testing.TB, endpoint, bucket string, opts s3.Options) *s3.Store {
	t.Helper()
	servers.SetAWSEnvironment(t, endpoint)
	return openAsConfigured(t, bucket, opts)
}

func openAsConfigured(t testing.TB, bucket string, opts s3.Options) *s3.Store {
	t.Helper()
	if os.Getenv("AWS_ENDPOINT_URL") == "" {
		t.Fatal("no loopback endpoint is set")
	}
	s, err := s3.Open(t.Context(), bucket, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// simulate returns a simulator, its bucket "b", and a retrying store for that.
func simulate(t testing.TB, opts s3sim.Options) (*s3sim.Server, *s3sim.Bucket, store.Bucket) {
	t.Helper()
	sim := s3sim.Start(t, opts)
	return sim, sim.Bucket("b"), quick.Wrap(open(t, sim.URL, "b", s3.Options{})).(store.Bucket)
}

func TestConformanceOnSimulator(t *testing.T) {
	for _, test := range []struct {
		name, bucket string
		opts         s3sim.Options
	}{
		{"small pages", "b", s3sim.Options{PageSize: 4}},
		{"quirky", "b", s3sim.Options{Quirky: true}},
		{"odd", "b", s3sim.Options{Oddities: s3sim.Oddities{
			RewritesAcceptEncoding: true, UnpacksGzip: true, PacksGzip: true, MaxParts: 1000, ClockAhead: -time.Hour,
		}}},
		{"directory bucket", "b--use1-az4--x-s3", s3sim.Options{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) store.Store {
				sim := s3sim.Start(t, test.opts)
				sim.Bucket(test.bucket)
				return open(t, sim.URL, test.bucket, s3.Options{})
			}, storetest.Quirks{})
		})
	}
}

func TestConformanceWithOptions(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		sim := s3sim.Start(t, s3sim.Options{Oddities: s3sim.Oddities{OpaqueETags: true, Demands: lockedDown}})
		sim.Bucket("b")
		s := open(t, sim.URL, "b", s3.Options{OpaqueETags: true, KMSKey: "alias/lake", ACL: "bucket-owner-full-control", StorageClass: "standard_ia"})
		s.SetCopyPartSize(8 << 20)
		return s
	}, storetest.Quirks{})
}

func conformOn(t *testing.T, server func(testing.TB) servers.S3Bucket, quirks storetest.Quirks) {
	storetest.Run(t, func(t *testing.T) store.Store {
		bucket := server(t)
		return open(t, bucket.Endpoint, bucket.Name, s3.Options{})
	}, quirks)
}

func TestConformanceOnVersityGW(t *testing.T) {
	conformOn(t, servers.VersityGW, storetest.Quirks{
		// It ignores encoding-type, and XML has no spelling for this byte.
		Unholdable: func(key string) bool { return strings.Contains(key, "\x01") },
	})
}

func TestConformanceOnMinIO(t *testing.T) {
	conformOn(t, servers.MinIO, storetest.Quirks{FileHidesFolder: true})
}
