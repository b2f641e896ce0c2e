package s3_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
)

// list returns the keys and folders of every page, sorted.
func list(t testing.TB, s store.Store, req store.ListRequest) (entries []string, err error) {
	for {
		page, err := s.(store.Bucket).List(t.Context(), req)
		for _, object := range page.Objects {
			entries = append(entries, object.Key)
		}
		entries = append(entries, page.Folders...)
		if req.Token = page.Next; req.Token == "" {
			slices.Sort(entries)
			return entries, err
		}
	}
}

func TestThrottledPageIsAskedForAgain(t *testing.T) {
	sim, bucket, s := simulate(t, s3sim.Options{PageSize: 2})
	bucket.Generate(6, func(i int) string { return fmt.Sprint(i) })
	sim.Fail(s3sim.List, s3sim.Fault{}, s3sim.Fault{Status: http.StatusTooManyRequests}, s3sim.SlowDown,
		s3sim.Fault{}, cut, s3sim.Fault{Damage: s3sim.Truncate})
	if got, err := list(t, s, store.ListRequest{}); err != nil || !slices.Equal(got, bucket.Keys()) || sim.Counts()[s3sim.List] != 7 {
		t.Errorf("listed %q, %v, with the requests %v", got, err, sim.Counts())
	}

	sim.Script(func(s3sim.Request) s3sim.Fault { return s3sim.SlowDown })
	_, err := list(t, s, store.ListRequest{Prefix: "1"})
	wantError(t, err, store.ErrThrottled, "list s3://b/1", "SlowDown", "tried")
}

func TestSeekNeedsAKnownServer(t *testing.T) {
	for _, test := range []struct {
		quirky        bool
		option        *bool
		before, after bool
	}{
		{false, nil, false, true}, {true, nil, false, false}, {false, new(false), false, false}, {true, new(true), true, true},
	} {
		sim := s3sim.Start(t, s3sim.Options{Quirky: test.quirky})
		sim.Bucket("b")
		s := open(t, sim.URL, "b", s3.Options{Seek: test.option})
		before := s.Capabilities().Seek
		if _, err := list(t, s, store.ListRequest{}); err != nil || before != test.before || s.Capabilities().Seek != test.after {
			t.Errorf("%+v: Seek was %v and is %v; %v", test, before, s.Capabilities().Seek, err)
		}
	}
}

func TestRealServersAreRecognized(t *testing.T) {
	for name, test := range map[string]struct {
		server        func(testing.TB) servers.S3Bucket
		ordered, seek bool
	}{
		"versitygw": {servers.VersityGW, true, true}, "MinIO": {servers.MinIO, true, false}, "SeaweedFS": {servers.SeaweedFS, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			bucket := test.server(t)
			s := open(t, bucket.Endpoint, bucket.Name, s3.Options{})
			_, err := list(t, s, store.ListRequest{})
			if c := s.Capabilities(); err != nil || c.Ordered != test.ordered || c.Seek != test.seek {
				t.Errorf("%+v, %v", c, err)
			}
		})
	}
}

func TestPolicyThatLimitsListingToAPrefix(t *testing.T) {
	sim, bucket, s := simulate(t, s3sim.Options{})
	bucket.Put("team/a.csv", "a")
	sim.Script(func(req s3sim.Request) s3sim.Fault {
		// Without leave to list the whole bucket, S3 does not admit that a key is missing.
		if !strings.HasPrefix(req.Key+req.Query.Get("prefix"), "team/") || req.Op == s3sim.Head && bucket.Get(req.Key) == nil {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
	if got, err := list(t, s, store.ListRequest{Prefix: "team/"}); err != nil || len(got) != 1 {
		t.Errorf("listed %q, %v", got, err)
	}
	wantBody(t, s, "team/a.csv", []byte("a"))
	_, err := s.Stat(t.Context(), "team/a")
	wantError(t, err, store.ErrNotFound)
	_, err = s.Stat(t.Context(), "other/a")
	wantError(t, err, store.ErrDenied, "inside any prefix")
}
