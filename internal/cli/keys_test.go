package cli_test

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/testkit/servers"
)

func TestKeyFlags(t *testing.T) {
	const passphrase = "open-sesame"
	gpg, folder := servers.NewGPG(t), t.TempDir()
	private, _ := gpg.NewKey("ours", "future-default", passphrase)
	_, sender := gpg.NewKey("sender", "future-default", "")
	changed := []byte(gpg.Run("n\n"+strings.Repeat("1\n", 1_000_000), "-se", "-z0", "-r", "ours", "-u", "sender"))
	changed[len(changed)-1] ^= 1
	for name, content := range map[string]string{
		"key.asc": private, "sender.asc": sender, "phrase": passphrase + "\r\n",
		"good.csv.pgp": gpg.Run("n\n7\n", "-sea", "-r", "ours", "-u", "sender"), "changed.csv.pgp": string(changed),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const load, keys = "load *.pgp --to w.sqlite --table t --settle 0s", " --pgp-key key.asc --pgp-passphrase phrase --pgp-signer sender.asc"
	for _, e := range []struct{ args, environment, want string }{
		{load, "", "it is encrypted with OpenPGP; pass the private key with --pgp-key"},
		{load + " --pgp-key key.asc --pgp-passphrase " + passphrase, "", "--pgp-passphrase: takes a file"},
		{load + " --pgp-key sender.asc", "", "--pgp-key: holds no private key"},
		{"scan good.csv.pgp --pgp-key key.asc", passphrase, "n  integer  7"},
		{"scan . --path good.csv.pgp --write t.yaml --to written.sqlite --pgp-key key.asc --pgp-signer sender.asc", passphrase, "wrote t.yaml"},
		{load + keys, "", "loaded 1 file (1 row)"},
		{load + keys, "", "tampered"},
	} {
		cmd := exec.Command("sluice", strings.Fields(e.args)...)
		cmd.Dir, cmd.Env = folder, append(os.Environ(), "SLUICE_STATE="+filepath.Join(folder, "state"), "SLUICE_PGP_PASSPHRASE="+e.environment)
		if said, _ := cmd.CombinedOutput(); !strings.Contains(string(said), e.want) || strings.Contains(string(said), passphrase) {
			t.Errorf("%s: got\n%s\nwant %s", e.args, said, e.want)
		}
	}
	written, _ := os.ReadFile(filepath.Join(folder, "t.yaml"))
	for _, reference := range []string{"file: key.asc", "file: sender.asc", "${SLUICE_PGP_PASSPHRASE}"} {
		if !strings.Contains(string(written), reference) {
			t.Errorf("the written transfer lacks %s:\n%s", reference, written)
		}
	}
	database, err := sql.Open("sqlite", filepath.Join(folder, "w.sqlite"))
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	var rows int
	if err := database.QueryRow("SELECT count(*) FROM t").Scan(&rows); err != nil || rows != 1 {
		t.Errorf("the table has %d rows (%v), but only one is signed and whole", rows, err)
	}
}
