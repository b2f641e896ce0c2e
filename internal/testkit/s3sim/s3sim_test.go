package s3sim

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// The S3 driver's tests run the store conformance suite on the simulator.

func get(s *Server, target string) (reply *httptest.ResponseRecorder) {
	reply = httptest.NewRecorder()
	defer func() {
		if recover() != nil { // the connection is cut
			reply.Code = 0
		}
	}()
	s.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, target, nil))
	return reply
}

func TestWritesLieOverGeneratedKeys(t *testing.T) {
	b := New(Options{}).Bucket("b")
	b.Generate(4, func(i int) string { return fmt.Sprint(i * 2) }, File{Body: []byte("even")}, File{Body: []byte("odd")})
	b.Put("7", "last")
	b.Put("1", "new")
	b.Put("4", "replaced")
	b.Delete("0")
	var got []string
	for _, key := range b.Keys() {
		got = append(got, key+"="+string(b.Get(key).Body))
	}
	if want := []string{"1=new", "2=odd", "4=replaced", "6=odd", "7=last"}; !slices.Equal(got, want) || b.Get("0") != nil {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABillionKeysCostNothingUntilListed(t *testing.T) {
	s := New(Options{})
	s.Bucket("b").Generate(1e9, func(i int) string { return fmt.Sprintf("%d/%08d", i/1e8, i%1e8) })
	if body := get(s, "/b?list-type=2&delimiter=/").Body.String(); strings.Count(body, "<CommonPrefixes>") != 10 {
		t.Error(body)
	}
	if body := get(s, "/b?list-type=2&start-after=9/99999997").Body.String(); strings.Count(body, "<Key>") != 2 {
		t.Error(body)
	}
}

func TestQuirkyLosesKeysAfterAStartKey(t *testing.T) {
	for quirky, want := range map[bool]int{false: 2, true: 1} {
		s := New(Options{Quirky: quirky})
		s.Bucket("b").Generate(3, func(i int) string { return []string{"a/1", "a/2", "b/1"}[i] })
		if body := get(s, "/b?list-type=2&start-after=a/1").Body.String(); strings.Count(body, "<Key>") != want {
			t.Errorf("quirky %v: %s", quirky, body)
		}
	}
}

func TestFaultsFollowTheirSeed(t *testing.T) {
	statuses := func(seed uint64) (codes []int) {
		s := New(Options{Faults: 0.5, Seed: seed})
		s.Bucket("b")
		for range 50 {
			codes = append(codes, get(s, "/b?list-type=2").Code)
		}
		return codes
	}
	first := statuses(1)
	if !slices.Equal(first, statuses(1)) || slices.Equal(first, statuses(2)) || !slices.Contains(first, 0) || !slices.Contains(first, 503) {
		t.Errorf("seed 1 gives %v, then %v; seed 2 gives %v", first, statuses(1), statuses(2))
	}
}
