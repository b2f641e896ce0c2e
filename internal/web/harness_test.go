package web_test

import (
	"bufio"
	"encoding/json"
	"flag"
	"html"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/testkit/servers"
)

const testToken = "the-token-of-these-tests"

// TestMain also puts this binary on PATH as sluice.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // a test mostly waits, for a poll or a slow network; the command line overrides this
	testscript.Main(withServers{m}, map[string]func(){"sluice": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// withServers stops the stores and databases that the tests have started.
type withServers struct{ *testing.M }

func (m withServers) Run() int {
	defer func() { stopChromium() }()
	return servers.Run(m.M)
}

// A server is a running sluice serve.
type server struct {
	t         testing.TB
	url, link string
	// data is the folder that it may use.
	data string
}

// environment keeps sluice from the machine's own state and cloud accounts.
func environment(t testing.TB) []string {
	return append(servers.AWSEnvironment("http://127.0.0.1:1"), "GCE_METADATA_HOST=127.0.0.1:1",
		"PATH="+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "HOME="+t.TempDir(), "SLUICE_STATE="+t.TempDir(), "SLUICE_TOKEN="+testToken)
}

func start(t testing.TB, args ...string) *server {
	t.Helper()
	cmd := exec.Command("sluice", append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "warn"}, args...)...)
	cmd.Env, cmd.Stderr = environment(t), t.Output()
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, cmd.Process.Signal(os.Interrupt))
		must(t, cmd.Wait())
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, link, ok := strings.Cut(lines.Text(), "works once: "); ok {
			url, _, _ := strings.Cut(link, "/signin")
			return &server{t: t, url: url, link: link}
		}
	}
	t.Fatal("serve printed no link")
	return nil
}

// startEmpty starts a new install, with files that hold their own names in data/in.
func startEmpty(t testing.TB, files ...string) *server {
	data := t.TempDir()
	s := start(t, "--allow-path", data)
	s.data = data
	for _, name := range files {
		s.write("in/"+name, name)
	}
	return s
}

func startDemo(t testing.TB) *server {
	s := start(t, "--demo")
	s.data = filepath.Dir(s.api("GET /v1/datastores", "").Items[0].URL)
	return s
}

// write makes a file that is too old for a run to wait for.
func (s *server) write(name, content string) {
	path, old := filepath.Join(s.data, name), time.Now().Add(-time.Hour)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, os.WriteFile(path, []byte(content), 0o644))
	must(s.t, os.Chtimes(path, old, old))
}

// A reply has the fields of the API's answers that these tests read.
type reply struct {
	ID, Name, URL, Token     string
	TransferEntity, Schedule json.RawMessage
	NextRunAt                string
	Items                    []reply
}

func (s *server) api(route, body string) (r reply) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+testToken)
	status, _, text := send(s.t, request)
	if status >= http.StatusBadRequest {
		s.t.Fatalf("%s: %d %s", route, status, text)
	}
	if text != "" {
		must(s.t, json.Unmarshal([]byte(text), &r))
	}
	return r
}

// send follows no redirect. It unescapes HTML.
func send(t testing.TB, request *http.Request) (status int, header http.Header, body string) {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	if body = string(text); strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		body = html.UnescapeString(body)
	}
	return response.StatusCode, response.Header, body
}

// share shares a source with a path in the data folder, and returns the share's ID.
func (s *server) share(source, destination string) string {
	d := s.api("POST /v1/datastores", `{"name": "in", "url": "`+source+`"}`)
	return s.api("POST /v1/shares", `{"name": "out", "datastore": "`+d.ID+`", "destination": {"url": "`+s.data+"/"+destination+`"}}`).ID
}

// wizard returns the address at which to create a transfer for a new share.
func (s *server) wizard(source, destination string) string {
	return s.url + "/shares/" + s.share(source, destination) + "/transfers/new"
}

// transfer saves a transfer from data/in, and returns the address of its page.
func (s *server) transfer(destination, body string) string {
	return s.url + "/transfers/" + s.api("POST /v1/shares/"+s.share(s.data+"/in", destination)+"/transfers", body).ID
}

func expectFiles(t testing.TB, folder string, want ...string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".sluice") {
			got = append(got, path)
		}
		return err
	}))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

// runInShell runs a command as a user who has pasted it would.
func runInShell(t testing.TB, command string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", command)
	cmd.Env, cmd.Dir = environment(t), t.TempDir()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v: %s", command, err, output)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
