package api_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// sendIf makes a request with If-Match, and returns the reply's status and ETag.
func (s *server) sendIf(etag, route, body string) (int, string) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("If-Match", etag)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("ETag")
}

func TestAWriteWithAStaleETagIsRefused(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		s.write("in/a.csv", "a")
		id := s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{}], "expect": {"every": "1h"}}`)
		share := call[catalog.Share](s, "GET /v1/shares/"+call[catalog.Transfer](s, "GET /v1/transfers/"+id, "").Share, "")

		_, before := s.sendIf("", "GET /v1/transfers/"+id, "")
		s.run(id, 1)
		_, after := s.sendIf("", "GET /v1/transfers/"+id, "")
		equal(t, "the ETag after a run", after, before)

		for _, path := range []string{"/v1/transfers/" + id, "/v1/shares/" + share.ID, "/v1/datastores/" + share.Datastore} {
			_, stale := s.sendIf("", "GET "+path, "")
			status, fresh := s.sendIf(stale, "PATCH "+path, `{"name": "first"}`)
			equal(t, "a change with the present ETag", status, http.StatusOK)
			for _, method := range []string{"PATCH ", "DELETE "} {
				status, _ = s.sendIf(stale, method+path, `{"name": "second"}`)
				equal(t, method+path+" with a stale ETag", status, http.StatusPreconditionFailed)
			}
			equal(t, "the name", call[struct{ Name string }](s, "GET "+path, "").Name, "first")
			status, _ = s.sendIf(fresh, "DELETE "+path, "")
			equal(t, "a deletion with the present ETag", status, http.StatusNoContent)
		}

		path := "/v1/datastores/" + s.do("POST /v1/datastores", `{"name": "d", "url": "sftp://u:one@127.0.0.1:1/in"}`)
		_, before = s.sendIf("", "GET "+path, "")
		if _, after = s.sendIf(before, "PATCH "+path, `{"credentials": {"password": "two"}}`); after == before || after == "" {
			t.Errorf("a new password took the ETag from %s to %s", before, after)
		}
	})
}

func TestStatusFollowsFailedFilesAndDeadlines(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/good.csv", "a,b\n1,2\n")
	s.write("in/bad.csv.gz", "\x1f\x8b broken")
	id := s.transfer(s.path("in"), s.path("w.sqlite"), `{"transferEntity": [{"table": "t"}]}`)
	status := func() service.TransferStatus { return all[service.TransferStatus](s, "/v1/status")[0] }
	expect := func(when string, failed int64, problems int) {
		t.Helper()
		if got := status(); got.FailedFiles != failed || len(got.Problems) != problems {
			t.Errorf("%s: %+v", when, got)
		}
	}
	expect("before any run", 0, 0)
	s.await(s.startRun(id), catalog.Failed, 1)
	expect("after a failure", 1, 1)
	equal(t, "it has delivered", status().LastDeliveryAt.IsZero(), false)

	narrow := func() {
		s.await(s.do("POST /v1/transfers/"+id+"/runs", `{"modifiedBefore": "2001-01-01"}`), catalog.Succeeded, 0)
	}
	narrow()
	expect("after a run that did not look at the file", 1, 1)
	s.do("POST /v1/transfers/"+id+"/skip", `{"all": true}`)
	expect("after it was skipped", 0, 0)

	s.write("in/worse.csv.gz", "\x1f\x8b broken")
	s.await(s.startRun(id), catalog.Failed, 0)
	must(t, os.Remove(s.path("in/worse.csv.gz")))
	s.run(id, 0)
	expect("after the bad file was taken away", 0, 0)

	s.do("PATCH /v1/transfers/"+id, `{"expect": {"every": "1s"}}`)
	eventually(t, "it is overdue", func() bool { return status().Overdue })
	expect("when overdue", 0, 1)
	s.do("PATCH /v1/transfers/"+id, `{"expect": {"every": "1h"}}`)
	expect("under a later deadline", 0, 0)
}
