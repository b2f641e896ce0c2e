package gcs

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"example.com/sluice/store"
)

func TestFileThatIsThereAlreadyNeedsNoLeaveToReplace(t *testing.T) {
	const bodyMD5 = "hBotaJrYa9FhFEdFPCLG/A=="
	for held, want := range map[string]string{bodyMD5: "", "other": "storage.objects.delete", "": "Grant storage.objects.get"} {
		s := openMock(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && held != "" {
				fmt.Fprintf(w, `{"md5Hash":%q}`, held)
				return
			}
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `{"error":{"code":403,"message":"Caller does not have storage.objects.delete access to the object."}}`)
		})
		err := s.Put(t.Context(), "a", strings.NewReader("body"), store.PutOptions{Size: 4})
		if want == "" && err != nil || want != "" && (!errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), want)) {
			t.Errorf("where the bucket holds %q: %v", held, err)
		}
	}
}

func TestKeyAndClassGoWithEveryWrite(t *testing.T) {
	writes := 0
	s := openMock(t, Options{KMSKey: "projects/p/k", StorageClass: "nearline"}, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			key := r.URL.Query().Get("kmsKeyName") + r.URL.Query().Get("destinationKmsKeyName")
			if writes++; key != "projects/p/k" || !strings.Contains(string(body), `"NEARLINE"`) || !strings.Contains(string(body), `"application/json"`) {
				t.Errorf("%s has the body %s", r.URL, body)
			}
		}
		fmt.Fprint(w, `{"done":true,"contentType":"application/json"}`)
	})
	err := errors.Join(
		s.Put(t.Context(), "a.json", strings.NewReader("{}"), store.PutOptions{Size: 2}),
		s.Copy(t.Context(), s, store.Object{Key: "a.json", ETag: "1"}, "b", store.PutOptions{}))
	if err != nil || writes != 2 {
		t.Errorf("%v, after %d writes", err, writes)
	}
}

func TestAccessTokenIsSent(t *testing.T) {
	s := openMock(t, Options{AccessToken: "t"}, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer t" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "{}")
	})
	if _, err := s.List(t.Context(), store.ListRequest{}); err != nil {
		t.Error(err)
	}
}
