package s3_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
	"example.com/sluice/store/storetest"
)

// lockedDown is what a strict bucket policy demands.
var lockedDown = http.Header{
	"X-Amz-Server-Side-Encryption": {"aws:kms"}, "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": {"alias/lake"},
	"X-Amz-Acl": {"bucket-owner-full-control"}, "X-Amz-Storage-Class": {"STANDARD_IA"},
}

func TestErrorsNameTheOptionThatIsNeeded(t *testing.T) {
	_, _, s := simulate(t, s3sim.Options{Oddities: s3sim.Oddities{Demands: lockedDown}})
	wantError(t, put(t.Context(), s, "file", nil), store.ErrDenied, "?kms-key=")

	_, _, s = simulate(t, s3sim.Options{Oddities: s3sim.Oddities{OpaqueETags: true}})
	if err := put(t.Context(), s, "file", []byte("x")); err != nil {
		t.Fatal(err)
	}
	_, err := storetest.HeadersOf(t.Context(), s, "file")
	wantError(t, err, store.ErrCorrupt, "?opaque-etags")
}

func TestBadOptions(t *testing.T) {
	withoutKeys(t, "")
	for want, opts := range map[string]s3.Options{
		"sse is one of":    {Encryption: "rot13"},
		"acl is one of":    {ACL: "mine"},
		"does not go with": {Encryption: "aes256", KMSKey: "k"},
		"goes with a role": {ExternalID: "x"},
		"multi-region":     {AccessPoint: "arn:aws:s3::111111111111:accesspoint/a.mrap"},
		"accesspoint/NAME": {AccessPoint: "reports"},
	} {
		_, err := s3.Open(t.Context(), "b", opts)
		wantError(t, err, nil, want)
	}
}

func TestMetadataIsFittedToS3(t *testing.T) {
	_, _, s := simulate(t, s3sim.Options{})
	given := store.Headers{Metadata: map[string]string{"Größe": "groß\n", "huge": strings.Repeat("x", 3000), "team": "a"}}
	if err := s.Put(t.Context(), "file", strings.NewReader(""), store.PutOptions{Headers: &given}); err != nil {
		t.Fatal(err)
	}
	if got, err := storetest.HeadersOf(t.Context(), s, "file"); err != nil || fmt.Sprint(got.Metadata) != "map[gr__e:groß team:a]" {
		t.Errorf("metadata is %v, %v", got.Metadata, err)
	}
}

func TestPartsSuitServersThatAllowOnlyAThousand(t *testing.T) {
	withoutKeys(t, "")
	s := openAsConfigured(t, "b", s3.Options{})
	for size, limit := range map[int64]int{8 << 30: 1000, 500 << 30: 1000, 5 << 40: 10_000} {
		if split := s.Split(size); split.Count() > limit || split.PartSize > 1<<30 {
			t.Errorf("%d bytes go in %d parts of %d", size, split.Count(), split.PartSize)
		}
	}
	if s.SendAsToAmazon(); s.Split(50<<30).PartSize != 8<<20 {
		t.Error("parts for Amazon take more memory than they need")
	}
}

func TestExternalIDGoesWithTheRole(t *testing.T) {
	sim := withoutKeys(t, profiles)
	t.Setenv("AWS_ENDPOINT_URL_STS", serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>for-%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
			"<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
			r.FormValue("ExternalId"))
	}))
	s := openAsConfigured(t, "b", s3.Options{Profile: "work", RoleARN: "arn:aws:iam::111111111111:role/reader", ExternalID: "acme"})
	checkRequests(t, sim, s, signedBy("for-acme", "eu-west-1"))
}

func TestAccessPoint(t *testing.T) {
	const arn = "arn:aws:s3:eu-north-1:111111111111:accesspoint/reports"
	sim := s3sim.New(s3sim.Options{})
	sim.Bucket("b")
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "reports-111111111111.s3.test" || !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
			t.Errorf("%s %s went to %s, signed %s", r.Method, r.URL, r.Host, r.Header.Get("Authorization"))
		}
		if source := r.Header.Get("X-Amz-Copy-Source"); source != "" {
			r.Header.Set("X-Amz-Copy-Source", "b/"+strings.TrimPrefix(source, arn+"/object/"))
		}
		r.URL.Path = "/b" + r.URL.Path
		sim.ServeHTTP(w, r)
	})
	s := open(t, endpoint, "b", s3.Options{Endpoint: "http://s3.test", AccessPoint: arn})
	s.DialOnly(strings.TrimPrefix(endpoint, "http://"))
	want := storetest.Noise(threeParts)
	if err := put(t.Context(), s, "large", want); err != nil {
		t.Fatal(err)
	}
	page, err := s.List(t.Context(), store.ListRequest{})
	if err == nil {
		err = s.Copy(t.Context(), s, page.Objects[0], "copy", store.PutOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	wantBody(t, s, "copy", want)
}

func TestInstanceRoleIsFoundAfterAFailure(t *testing.T) {
	sim := withoutKeys(t, "")
	var up atomic.Bool
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !up.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Method == http.MethodPut:
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
			fmt.Fprint(w, "token")
		case strings.HasSuffix(r.URL.Path, "/"):
			fmt.Fprint(w, "role")
		default:
			fmt.Fprint(w, `{"Code":"Success","AccessKeyId":"instance","SecretAccessKey":"s","Token":"t","Expiration":"2999-01-01T00:00:00Z"}`)
		}
	}))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false") // it is the mock above that gets asked
	s := openAsConfigured(t, "b", s3.Options{})
	checkRequests(t, sim, s, signedBy("", ""))

	up.Store(true)
	sim.Fail(s3sim.List, s3sim.AccessDenied)
	if _, err := list(t, s, store.ListRequest{}); err != nil {
		t.Fatal(err)
	}
	checkRequests(t, sim, s, signedBy("instance", "us-east-1"))
}

func TestListingThatKeepsArrivingIsNoStall(t *testing.T) {
	var requests atomic.Int64
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "<ListBucketResult>")
		for range 60 {
			fmt.Fprint(w, " ")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(25 * time.Millisecond)
		}
		fmt.Fprint(w, "</ListBucketResult>")
	})
	policy := store.RetryPolicy{FirstDelay: time.Millisecond, Patience: time.Minute, Stall: time.Second}
	if _, err := list(t, policy.Wrap(open(t, endpoint, "b", s3.Options{})), store.ListRequest{}); err != nil || requests.Load() != 1 {
		t.Errorf("%v, after %d requests", err, requests.Load())
	}
}

func TestTLSSessionsAreResumed(t *testing.T) {
	sim := s3sim.New(s3sim.Options{})
	sim.Bucket("b")
	var resumed atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resumed.Store(r.TLS.DidResume)
		w.Header().Set("Connection", "close")
		sim.ServeHTTP(w, r)
	}))
	defer server.Close()
	servers.SetAWSEnvironment(t, server.URL)
	trust(t, server)
	s := openAsConfigured(t, "b", s3.Options{})
	for _, want := range []bool{false, true} {
		if _, err := list(t, s, store.ListRequest{}); err != nil || resumed.Load() != want {
			t.Errorf("resumed is %v, %v", resumed.Load(), err)
		}
	}
}
