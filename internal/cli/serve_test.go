package cli

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startServing runs sluice serve until stop is called, and returns the last word
// of each of the first few lines that it prints.
func startServing(t *testing.T, lines int, args ...string) (words []string, stop func() (rest string)) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	go func() {
		if status := Run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), nil, writer, t.Output()); status != exitDone {
			t.Errorf("serve ended with status %d", status)
		}
		_ = writer.Close()
	}()
	output := bufio.NewReader(reader)
	for range lines {
		line, err := output.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		words = append(words, line[strings.LastIndexByte(line, ' ')+1:len(line)-1])
	}
	rest := make(chan []byte)
	go func() { text, _ := io.ReadAll(output); rest <- text }()
	return words, func() string { cancel(); return string(<-rest) }
}

func statusWithToken(t *testing.T, client *http.Client, url, token string) int {
	t.Helper()
	request, _ := http.NewRequest(http.MethodGet, url+"/v1/runs", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func isolateService(t *testing.T) {
	for _, name := range []string{"SLUICE_TOKEN", "SLUICE_DB", "SLUICE_WEBHOOK", "SLUICE_SECRET_KEY"} {
		t.Setenv(name, "")
	}
	t.Setenv("SLUICE_STATE", t.TempDir())
}

func TestServeShowsItsFirstTokenOnceAndTheTokenCommandManagesMore(t *testing.T) {
	isolateService(t)
	printed, stop := startServing(t, 2)
	first := printed[1]
	stop()

	printed, stop = startServing(t, 1)
	token := func(args ...string) string {
		var out strings.Builder
		if status := Run(t.Context(), append([]string{"token"}, args...), nil, &out, t.Output()); status != exitDone {
			t.Errorf("token %q ended with status %d", args, status)
		}
		return out.String()
	}
	expect := func(token string, want int) {
		t.Helper()
		if got := statusWithToken(t, http.DefaultClient, printed[0], token); got != want {
			t.Errorf("with the token %q: got %d, want %d", token, got, want)
		}
	}
	var second struct{ ID, Token string }
	if err := json.Unmarshal([]byte(token("create", "viewer", "--read-only", "--json")), &second); err != nil {
		t.Error(err)
	}
	expect(first, http.StatusOK)
	expect(second.Token, http.StatusOK)
	expect("", http.StatusUnauthorized)
	if list := token("list"); !strings.Contains(list, "read-only   viewer") || strings.Contains(list, second.Token) {
		t.Errorf("the list is:\n%s", list)
	}
	token("revoke", second.ID)
	expect(second.Token, http.StatusUnauthorized)
	if rest := stop(); strings.Contains(rest, "sluice_") {
		t.Errorf("the second start printed a token: %s", rest)
	}
}

func TestServeOverTLS(t *testing.T) {
	isolateService(t)
	t.Setenv("SLUICE_TOKEN", "from-the-environment")
	donor := httptest.NewTLSServer(nil) // lends its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "both.pem")
	if err == nil {
		err = os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	printed, stop := startServing(t, 1, "--tls-cert", file, "--tls-key", file)
	defer stop()
	if !strings.HasPrefix(printed[0], "https://") || statusWithToken(t, donor.Client(), printed[0], "from-the-environment") != http.StatusOK {
		t.Errorf("%s does not answer over TLS", printed[0])
	}
}
