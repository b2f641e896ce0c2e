//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// sluice has no command that only decrypts, so the peer is gpg and then the same
// load of what it has decrypted. A ratio of 1 means that decrypting costs the same.
func decryptWorkloads() []workload {
	return []workload{
		{name: "decrypt-small", about: "`load`, 200 OpenPGP files of 1,000 rows", needs: "gpg", prepare: func(ctx context.Context, r *race) error {
			return prepareDecrypting(ctx, r, r.scaled(200), rowsPerFile)
		}},
		{name: "decrypt-large", about: "`load`, 2 OpenPGP files of 2 million rows", needs: "gpg", prepare: func(ctx context.Context, r *race) error {
			return prepareDecrypting(ctx, r, 2, r.scaled(2_000_000))
		}},
	}
}

// Each script ends the agent that gpg starts.
const (
	encryptScript = `set -e; export GNUPGHOME=$1; trap 'gpgconf --kill gpg-agent' EXIT; mkdir -m 700 "$1"
gpg --batch --quiet --pinentry-mode loopback --passphrase '' --quick-generate-key bench rsa3072 encrypt never
gpg --batch --export-secret-keys >key
gpg --batch --quiet --recipient bench --encrypt-files ./*.csv; rm ./*.csv`
	decryptScript = `set -e; export GNUPGHOME=$1; trap 'gpgconf --kill gpg-agent' EXIT
ln -s "$2"/*.gpg .; gpg --batch --quiet --decrypt-files ./*.gpg; shift 2; "$@"`
)

func prepareDecrypting(ctx context.Context, r *race, files, rows int) error {
	input, home := filepath.Join(r.dir, "in"), filepath.Join(r.dir, "gpg")
	if err := os.Mkdir(input, 0o777); err != nil {
		return err
	}
	sql := fmt.Sprintf("CREATE TABLE orders AS "+ordersSQL+";", files, rows)
	for i := range files {
		sql += fmt.Sprintf("COPY (SELECT * EXCLUDE variant FROM orders WHERE variant = %d) TO '%s/%[1]d.csv';", i, input)
	}
	want, err := query(ctx, ":memory:", sql+totalsSQL+"orders")
	if err != nil {
		return err
	}
	encrypt := exec.CommandContext(ctx, "sh", "-c", encryptScript, "sh", home)
	encrypt.Dir = input
	if output, err := encrypt.CombinedOutput(); err != nil {
		return fmt.Errorf("gpg: %w: %s", err, output)
	}
	r.check = func(ctx context.Context, p product) error {
		return checkQuery(ctx, filepath.Join(p.dir, "out.duckdb"), totalsSQL+"orders", want)
	}
	load := []string{"load", "--to", "out.duckdb", "--table", "orders", "--settle", "0s"}
	r.ours, r.target = r.sluiceWith(append(load, input+"/*.gpg", "--pgp-key", input+"/key")...), target{speedup: 1}
	r.rivals = []entrant{{name: "gpg, then sluice", args: append(append([]string{"sh", "-c", decryptScript, "sh", home, input, r.sluice}, load...), "./*.csv")}}
	return nil
}
