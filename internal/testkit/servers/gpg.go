package servers

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// GPG is the gpg program, with a home of its own.
type GPG struct {
	t    testing.TB
	home string
}

// NewGPG returns a gpg without keys, whose agent ends with the test.
func NewGPG(t testing.TB) *GPG {
	t.Helper()
	Program(t, "gpg")
	home, err := os.MkdirTemp("", "gpg") // short, since it holds the agent's socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run()
		_ = os.RemoveAll(home)
	})
	if err := os.WriteFile(home+"/gpg-agent.conf", []byte("s2k-count 65536\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return &GPG{t, home}
}

// Run gives gpg some input, and returns its output.
func (g *GPG) Run(input string, args ...string) string {
	g.t.Helper()
	cmd := exec.Command("gpg", append([]string{
		"--homedir", g.home, "--batch", "--quiet", "--pinentry-mode", "loopback", "--trust-model", "always",
		"--s2k-count", "65536", "--disable-dirmngr",
	}, args...)...)
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	out, err := cmd.Output()
	if err != nil {
		g.t.Fatalf("gpg %v: %v: %s", args, err, &complaints)
	}
	return string(out)
}

// NewKey makes a key, by an algorithm such as future-default or rsa2048, that can
// sign and encrypt. It returns both halves, armoured.
func (g *GPG) NewKey(name, algorithm, passphrase string) (private, public string) {
	g.t.Helper()
	usage := "sign,encrypt"
	if algorithm == "future-default" {
		usage = "default" // with a subkey to encrypt
	}
	g.Run("", "--passphrase", passphrase, "--quick-generate-key", name, algorithm, usage, "never")
	return g.Run("", "--passphrase", passphrase, "--armor", "--export-secret-keys", name), g.Run("", "--armor", "--export", name)
}

// Home returns the folder of its keys.
func (g *GPG) Home() string { return g.home }
