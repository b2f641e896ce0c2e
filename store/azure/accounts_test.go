package azure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

// openMock returns a container whose signed requests go to handler.
func openMock(t *testing.T, opts Options, handler http.HandlerFunc) *Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	opts.Endpoint, opts.Account, opts.AccountKey = server.URL, servers.AzureAccount, servers.AzureKey
	return open(t, "c", opts)
}

func TestRequestsAndGrantsHaveThePinnedVersion(t *testing.T) {
	s := openMock(t, Options{}, func(_ http.ResponseWriter, r *http.Request) {
		if got := r.Header.Values("X-Ms-Version"); len(got) != 1 || got[0] != "2026-02-06" {
			t.Errorf("the version is %q", got)
		}
	})
	_, err := s.Stat(t.Context(), "a")
	must(t, err)
	if address, _, err := s.grantRead(t.Context(), "a"); err != nil || !strings.Contains(address, "sv=2026-02-06") {
		t.Errorf("the grant is %s, %v", address, err)
	}
}

func TestWrongClockIsCorrected(t *testing.T) {
	theirs := time.Now().Add(time.Hour).UTC()
	s := openMock(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", theirs.Format(http.TimeFormat))
		body, _ := io.ReadAll(r.Body)
		if signed, _ := http.ParseTime(r.Header.Get("X-Ms-Date")); theirs.Sub(signed).Abs() > 15*time.Minute || string(body) != "body" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.WriteHeader(http.StatusCreated)
	})
	must(t, s.Put(t.Context(), "a", strings.NewReader("body"), store.PutOptions{Size: 4}))
}

func TestUnfinishedCopyIsNotRead(t *testing.T) {
	s := openMock(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Ms-Copy-Status", strings.TrimPrefix(r.URL.Path, "/c/"))
	})
	for _, size := range []int64{0, 5} {
		for _, status := range []string{"pending", "failed", "aborted", "success"} {
			_, err := s.Open(t.Context(), store.Object{Key: status, Size: size, ETag: "1"}, 0, size)
			if (err == nil) != (status == "success") || errors.Is(err, store.ErrChanged) != (status == "pending") {
				t.Errorf("%d bytes of a copy that is %s: %v", size, status, err)
			}
		}
	}
}

func TestHierarchicalAccountHoldsNothingBelowAFile(t *testing.T) {
	s := openMock(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusConflict)
		case r.URL.Path != "/c/in/file.csv":
			w.WriteHeader(http.StatusNotFound)
		}
	})
	for prefix, fails := range map[string]bool{"in/file.csv/": false, "in/file.csv/2026/x": false, "in/other/": true} {
		if page, err := s.List(t.Context(), store.ListRequest{Prefix: prefix}); (err != nil) != fails || len(page.Objects) > 0 {
			t.Errorf("%s gives %v, %v", prefix, page, err)
		}
	}
}

func TestStartKeyHoldsOnlyPlainCharacters(t *testing.T) {
	s := openMock(t, Options{}, nil)
	for after, want := range map[string]string{"a\U0010FFFF": "a\uD7A3", "a\uFFFFb": "a\uD7A3", "a\u0085b": "a", "aé": "aé"} {
		if got, err := s.startFor(t.Context(), store.ListRequest{StartAfter: after}); err != nil || got != want {
			t.Errorf("after %+q it starts from %+q, %v", after, got, err)
		}
	}
}

type countingCredential struct {
	calls int
	life  time.Duration
}

func (c *countingCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	c.calls++
	return azcore.AccessToken{Token: "t", ExpiresOn: time.Now().Add(c.life)}, nil
}

func TestTokenIsKeptUntilItNearlyExpires(t *testing.T) {
	for life, want := range map[time.Duration]int{time.Hour: 1, time.Second: 3} {
		s, source := openMock(t, Options{}, nil), &countingCredential{life: life}
		s.token = &tokenCache{source: source}
		for range 3 {
			if _, authorization, err := s.grantRead(t.Context(), "a"); err != nil || *authorization != "Bearer t" {
				t.Fatal(*authorization, err)
			}
		}
		if source.calls != want {
			t.Errorf("a token that lives for %v was fetched %d times", life, source.calls)
		}
	}
}

func TestScopeAndTierGoWithEveryWrite(t *testing.T) {
	s := openMock(t, Options{EncryptionScope: "lake", Tier: "cool"}, func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.Method != http.MethodPut {
			return
		}
		isBlock := r.URL.Query().Get("comp") == "block"
		if r.Header.Get("X-Ms-Encryption-Scope") != "lake" || !isBlock && r.Header.Get("X-Ms-Access-Tier") != "Cool" {
			t.Errorf("%s has the headers %v", r.URL, r.Header)
		}
		w.WriteHeader(http.StatusCreated)
	})
	put(t, s, "small", nil)
	put(t, s, "large", make([]byte, 9<<20))
	must(t, s.Copy(t.Context(), s, store.Object{Key: "large", Size: 9 << 20, ETag: "1"}, "copy", store.PutOptions{}))
	must(t, s.PutDamaged(t.Context(), "check"))
	if _, err := Open("c", Options{Tier: "warm"}); err == nil || !strings.Contains(err.Error(), "Hot, Cool") {
		t.Errorf("an unknown tier gives %v", err)
	}
}

func TestMetadataIsFittedToAzure(t *testing.T) {
	s := openWithKey(t, servers.Azure(t))
	given := store.Headers{Metadata: map[string]string{"Batch-Id": "7", "1st": "a", folderMark: "true"}}
	must(t, s.Put(t.Context(), "a", strings.NewReader(""), store.PutOptions{Headers: &given}))
	if got, err := storetest.HeadersOf(t.Context(), store.Retrying(s), "a"); err != nil || fmt.Sprint(got.Metadata) != "map[_1st:a batch_id:7]" {
		t.Errorf("metadata is %v, %v", got.Metadata, err)
	}
}
