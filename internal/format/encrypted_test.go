package format

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/testkit/servers"
)

func TestEncryptedFiles(t *testing.T) {
	gpg := servers.NewGPG(t)
	private, _ := gpg.NewKey("ours", "future-default", "")
	_, sender := gpg.NewKey("sender", "future-default", "")
	with := func(credentials map[string]string) Options {
		keys, err := pgp.NewKeys(credentials)
		if err != nil {
			t.Fatal(err)
		}
		return Options{Contents: Contents{Keys: keys}}
	}
	key, signer := with(map[string]string{pgp.Key: private}), with(map[string]string{pgp.Key: private, pgp.Signer: sender})
	encrypt := func(content string, more ...string) string {
		return gpg.Run(content, append([]string{"-e", "-r", "ours", "-u", "sender"}, more...)...)
	}
	tamper := func(message string, at int) string {
		changed := []byte(message)
		changed[(at+len(changed))%len(changed)] ^= 1
		return string(changed)
	}
	const csv, rows = "k\n7\n", "k integer\n7"
	long := "k\n" + strings.Repeat("7\n", window)
	check(t, "a.csv.pgp", []example{
		{name: "binary", body: encrypt(csv), opts: key, want: rows},
		{name: "armoured", file: "a.csv", body: "\ufeff" + strings.ReplaceAll(encrypt(csv, "-a"), "\n", "\r\n"), opts: key, want: rows},
		{name: "under a banner", file: "a.csv.asc", body: "Sent by the gateway\n" + encrypt(csv, "-a"), opts: key, want: rows},
		{name: "gzip inside", file: "a.json.gz.gpg", body: encrypt(gzipOf(`{"k":7}`)), opts: key, want: rows},
		{name: "gzip outside", file: "a.csv.gpg.gz", body: gzipOf(encrypt(csv)), opts: key, want: rows},
		{name: "under the old name", file: "a.csv.gz", body: encrypt(gzipOf(csv)), opts: key, want: rows},
		{name: "a zip inside", file: "a.zip.pgp", body: encrypt(zipOf("a.csv", csv), "-s"), opts: signer, want: rows},
		{name: "a tar inside", file: "a.tgz.pgp", body: encrypt(gzipOf(tarOf("a.csv", csv))), opts: key, want: rows},
		{name: "inside a zip", file: "a.zip", body: zipOf("a.csv.pgp", encrypt(csv, "-s")), opts: signer, want: rows},
		{name: "signed and then encrypted", body: encrypt(gpg.Run(csv, "-s", "-u", "sender")), opts: signer, want: rows},
		{name: "only signed", body: gpg.Run(csv, "-s", "-u", "sender"), want: rows},
		{name: "not encrypted after all", body: csv, opts: key, want: rows},

		{name: "no key", body: encrypt(csv), fails: "it is encrypted with OpenPGP; pass the private key with --pgp-key"},
		{name: "no key, as CSV", file: "a", body: encrypt(csv, "-a"), opts: Options{Format: "csv"}, fails: "--pgp-key"},
		{name: "not signed", body: encrypt(csv), opts: signer, fails: "not signed by the key of --pgp-signer"},
		{name: "plain", file: "a.csv", body: csv, opts: signer, fails: "not signed"},
		{name: "a plain workbook", file: "a.xlsx", body: workbookOf(t, nil), opts: signer, fails: "not signed"},
		{name: "one member is not signed", file: "a.zip", body: zipOf("a.csv.pgp", encrypt(csv, "-s"), "b.csv", csv), opts: signer, fails: `"b.csv": it is not signed`},
		{name: "changed at the end", body: tamper(encrypt(long, "-z", "0"), -1), opts: key, fails: "tampered"},
		{name: "changed into noise", body: tamper(encrypt(long, "-z", "0"), 1000), opts: key, fails: "tampered"},
		{name: "changed after a tar's end", file: "a.tar.pgp", body: tamper(encrypt(tarOf("a.csv", csv)+strings.Repeat("\x00", 1<<18), "-z", "0"), -1), opts: key, fails: "tampered"},
	})

	t.Run("no plain text reaches the disk", func(t *testing.T) {
		const secret = "top secret"
		noise := make([]byte, 2*spoolInMemory)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		book := excelize.NewFile()
		sheet, _ := book.NewStreamWriter("Sheet1")
		_ = sheet.SetRow("A1", []any{"k"})
		for row := 2; row < 700; row++ { // more than excelize keeps in memory unasked
			name, _ := excelize.CoordinatesToCellName(1, row)
			_ = sheet.SetRow(name, []any{secret + strings.Repeat(fmt.Sprint(row*7919, " "), 4000)})
		}
		_ = sheet.Flush()
		workbook, _ := book.WriteToBuffer()
		book.Close()
		for name, content := range map[string]string{"a.zip.pgp": zipOf("a.csv", csv, secret+".png", string(noise)), "a.xlsx.pgp": workbook.String()} {
			message, folder := encrypt(content, "-z", "0"), t.TempDir()
			t.Setenv("TMPDIR", folder)
			r, _ := NewReader(strings.NewReader(message), name, &key)
			if _, err := r.Next(); err != nil {
				t.Fatal(err)
			}
			files, _ := filepath.Glob(folder + "/*")
			descriptors, _ := filepath.Glob("/proc/self/fd/*") // a spool has no name
			for _, path := range descriptors {
				if target, _ := os.Readlink(path); strings.HasPrefix(target, folder) {
					files = append(files, path)
				}
			}
			if name == "a.zip.pgp" && len(descriptors) > 0 && len(files) == 0 {
				t.Error("the spool was not found")
			}
			for _, path := range files {
				if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(secret)) {
					t.Errorf("%s: %s has plain text", name, path)
				}
			}
			r.Close()
		}
	})
}

func TestASealedFileReadsBackAnywhere(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const text = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	sealed := newSealedFile(file)
	_, _ = io.WriteString(sealed, text[:5])
	_, _ = io.WriteString(sealed, text[5:])
	for at := range len(text) {
		got := make([]byte, 20)
		if n, _ := sealed.ReadAt(got, int64(at)); string(got[:n]) != text[at:min(at+20, len(text))] {
			t.Errorf("at %d: got %q", at, got[:n])
		}
	}
}
