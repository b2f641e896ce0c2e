package engine

import (
	"os"
	"strings"
	"testing"
)

func TestReferences(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOST", "vendor.example")
	t.Setenv("ODD", "a${HOST}: #b")
	t.Setenv("EMPTY", "")
	for name, text := range map[string]string{"crlf": "\uFEFF from a file\r\n", "utf16": "\xff\xfeh\x00i\x00\n\x00", "blank": "\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ written, want, mistake string }{
		{written: "${ODD}", want: "a${HOST}: #b"},
		{written: "x${HOST}$y$$z", want: "xvendor.example$y$$z"},
		{written: "$${HOST}", want: "${HOST}"},
		{written: "007", want: "007"},
		{written: "{file: crlf}", want: " from a file"},
		{written: "{file: utf16}", want: "hi"},
		{written: "${NOT_SET_HERE}", mistake: "t.yaml:4:15: datastore.credentials.password: $NOT_SET_HERE is not set"},
		{written: "${EMPTY}", mistake: "$EMPTY is empty"},
		{written: "hush${hush-", mistake: "write $${"},
		{written: "{hush}", mistake: "t.yaml:4:15: datastore.credentials.password: give text or {file: PATH}"},
		{written: "{file: ${HOST}}", mistake: "put text with a reference in quotes"},
		{written: "{file: blank}", mistake: "blank is empty"},
		{written: "{file: missing}", mistake: "open missing"},
	} {
		text := "datastore:\n  url: sftp://u@${HOST}/in\n  credentials:\n    password: " + c.written + "\ndestination: {url: out}\ntransferEntity: [{}]\n"
		if err := os.WriteFile("t.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := ReadFile("t.yaml")
		if c.mistake != "" {
			if err == nil || !strings.Contains(err.Error(), c.mistake) || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s: got %v, want %q", c.written, err, c.mistake)
			}
		} else if err != nil || got.Datastore.Credentials["password"] != c.want || got.Datastore.URL != "sftp://u@vendor.example/in" {
			t.Errorf("%s: got %+v, %v", c.written, got.Datastore, err)
		}
	}
}

func TestHoldsSecrets(t *testing.T) {
	for url, want := range map[string]bool{
		"${URL}": false, "${ROOT}/in": false, "postgres://u:${P}@${HOST}/db": false, "s3://${ID}:${KEY}@bucket/": false,
		"postgres://u:hush@${HOST}/db": true, "postgres://u:${P}hush@h/db": true, "${URL}?password=hush": true,
		"parquet:${URL}?sig=hush": true, "${SCHEME}u:hush@h/db": true, "postgres://${HOST}/db?password=hush": true,
		"postgres://h/db?${NAME}=hush": true, "${SCHEME}://h/c?sv=1&sig=hush": true,
	} {
		if got := (Login{URL: url}).HoldsSecrets(); got != want {
			t.Errorf("%s: got %t", url, got)
		}
	}
	if !(Login{URL: "in", Credentials: map[string]Credential{"password": {Text: "$${hush}"}}}).HoldsSecrets() {
		t.Error("an escaped reference is a secret written out")
	}
}
