package formats_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
)

// A reply has the fields that these tests read, of any record or list.
type reply struct {
	ID, Name, Token, Error string
	Status                 catalog.Status
	Summary                counts
	Changes                []json.RawMessage
	Items                  []reply
}

func (s *site) serve(flags ...string) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	output, stdout := io.Pipe()
	go func() {
		s.run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "warn"}, flags...), stdout, s.Output())
		stdout.Close()
	}()
	greeting, err := bufio.NewReader(output).ReadString('\n')
	s.check(err)
	s.url = strings.TrimSpace(greeting[strings.LastIndexByte(greeting, ' '):])
	ended := make(chan struct{})
	go func() { _, _ = io.Copy(io.Discard, output); close(ended) }()
	return func() { cancel(); <-ended }
}

func (s *site) call(method, path, body string) reply {
	s.Helper()
	request, err := http.NewRequest(method, s.url+"/v1/"+path, strings.NewReader(body))
	s.check(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if s.check(err); response.StatusCode >= http.StatusBadRequest {
		s.Fatalf("%s %s: %s", method, path, text)
	}
	return s.readJSON(string(text))
}

func (s *site) readJSON(text string) (r reply) {
	s.Helper()
	s.check(json.Unmarshal([]byte(text), &r))
	return r
}

func (s *site) awaitRun(id string) reply {
	s.Helper()
	for ; ; time.Sleep(20 * time.Millisecond) {
		switch run := s.call("GET", "runs/"+id, ""); run.Status {
		case catalog.Succeeded:
			return run
		case catalog.Failed:
			s.Fatal(run.Error)
		}
	}
}

// requireKey has the source refuse every other access key.
func (s *site) requireKey(key string) {
	s.sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Bucket == "in" && !strings.Contains(r.HTTP.Header.Get("Authorization"), key) {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
}
