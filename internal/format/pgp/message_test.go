package pgp

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/ProtonMail/go-crypto/openpgp/s2k"

	"example.com/sluice/internal/testkit/servers"
)

func keysOf(t testing.TB, key, passphrase, signer string) *Keys {
	t.Helper()
	keys, err := NewKeys(map[string]string{Key: key, Passphrase: passphrase, Signer: signer})
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func open(message string, keys *Keys) (content string, signed bool, err error) {
	m, err := Open(bufio.NewReader(strings.NewReader(message)), keys)
	if err != nil {
		return "", false, err
	}
	all, err := io.ReadAll(m)
	return string(all), m.Signed(), err
}

func noise(size int) string {
	all := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(all)
	return string(all)
}

func TestWhatGPGWrites(t *testing.T) {
	gpg := servers.NewGPG(t)
	ours, _ := gpg.NewKey("ours", "future-default", "sesame")
	rsa, _ := gpg.NewKey("legacy", "rsa2048", "")
	_, sender := gpg.NewKey("sender", "future-default", "")
	stranger, strangerPublic := gpg.NewKey("stranger", "future-default", "")
	keys := keysOf(t, ours+rsa, "sesame", sender)
	content := strings.Repeat("a,b\r\n1,2\r\n", 20_000)
	write := func(args string) string { return gpg.Run(content, strings.Fields(args)...) }

	for _, args := range []string{
		"-e -r ours", "-e -r legacy", "-ea -r ours", "-e -r stranger -r ours", "-e -R ours", "-e -R legacy", "-e -r ours -z 0",
		"-e -r ours --compress-algo zip", "-e -r ours --compress-algo bzip2", "-e -r ours --cipher-algo AES128", "-e -r ours --cipher-algo CAST5",
		"-e -r ours --cipher-algo 3DES", "-c --passphrase sesame", "-ce -r stranger --passphrase sesame",
		"-se -r ours -u sender", "-sea -r ours -u sender --textmode", "-se -r ours -u sender -u stranger", "-se -r ours -u stranger -u sender",
		"-s -u sender", "-s -u sender -z 0", "-se -r ours -u stranger",
	} {
		message := write(args)
		got, signed, err := open(message, keys)
		if !Begins([]byte(message), false) || err != nil || got != content || signed != strings.Contains(args, "sender") {
			t.Errorf("%s: got %d bytes, signed %v, and %v", args, len(got), signed, err)
		}
		if _, _, err := open(message+message, keys); err == nil {
			t.Errorf("%s: a second message was passed over", args)
		}
		if _, _, err := open(message+"\r\n", keys); err != nil && !strings.Contains(args, "bzip2") {
			t.Errorf("%s with a line end: %v", args, err)
		}
	}

	for _, e := range []struct {
		args string
		keys *Keys
		want string
	}{
		{"-e -r ours", nil, "it is encrypted with OpenPGP; pass the private key with --pgp-key"},
		{"-e -r ours", keysOf(t, stranger, "", ""), "encrypted to another key"},
		{"-e -r ours", keysOf(t, ours, "", ""), "is locked; pass --pgp-passphrase"},
		{"-e -r ours", keysOf(t, ours, "barley", ""), "does not unlock"},
		{"-c --passphrase sesame", nil, "pass --pgp-passphrase"},
		{"-c --passphrase barley", keys, "passphrase does not decrypt"},
		{"-e -r ours --rfc2440 --cipher-algo CAST5", keys, "integrity check"},
		{"--clear-sign -u sender", keys, "clear-signed"},
	} {
		if _, _, err := open(write(e.args), e.keys); err == nil || !strings.Contains(err.Error(), e.want) {
			t.Errorf("%s: got %v, want %s", e.args, err, e.want)
		}
	}

	t.Run("sizes around the buffer's", func(t *testing.T) {
		for _, size := range []int{0, 1, bufferSize - 60, bufferSize - 50, bufferSize - 40, bufferSize - 30, bufferSize, 5 * bufferSize} {
			if got, _, err := open(gpg.Run(noise(size), "-e", "-r", "ours", "-z", "0"), keys); err != nil || got != noise(size) {
				t.Errorf("%d bytes: got %d and %v", size, len(got), err)
			}
		}
	})

	t.Run("no change or cut goes unseen", func(t *testing.T) {
		for _, args := range []string{"-e -r ours -z 0", "-e -r ours", "-e -r ours --cipher-algo CAST5", "-s -u sender -z 0"} {
			const small = "id,amount\n1,100\n"
			message := gpg.Run(small, strings.Fields(args)...)
			for i := range len(message) {
				changed := []byte(message)
				changed[i] ^= 1
				if got, signed, err := open(string(changed), keys); err == nil && got != small && (signed || args[1] == 'e') {
					t.Errorf("%s with byte %d changed: got %q", args, i, got)
				}
				if _, _, err := open(message[:i], keys); err == nil {
					t.Errorf("%s cut to %d of %d bytes: no error", args, i, len(message))
				}
			}
		}
	})

	t.Run("a revoked signer", func(t *testing.T) {
		message := write("-s -u stranger")
		ring, _ := readKeys(strangerPublic)
		name := strings.ToUpper(hex.EncodeToString(ring[0].PrimaryKey.Fingerprint))
		revocation, err := os.ReadFile(filepath.Join(gpg.Home(), "openpgp-revocs.d", name+".rev"))
		if err != nil {
			t.Fatal(err)
		}
		gpg.Run(strings.Replace(string(revocation), ":-----BEGIN", "-----BEGIN", 1), "--import")
		if _, _, err := open(message, keysOf(t, "", "", gpg.Run("", "--export", "stranger"))); err == nil || !strings.Contains(err.Error(), "revoked") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("mistaken keys", func(t *testing.T) {
		for name, value := range map[string]string{Key: sender, Signer: "/etc/keys/sender.asc"} {
			if _, err := NewKeys(map[string]string{name: value}); err == nil || !strings.HasPrefix(err.Error(), name) || strings.Contains(err.Error(), value) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

func symmetric(t testing.TB, content string, config *packet.Config) string {
	t.Helper()
	var out bytes.Buffer
	w, err := openpgp.SymmetricallyEncrypt(&out, []byte("sesame"), nil, config)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(w, content)
	w.Close()
	return out.String()
}

func TestRFC9580(t *testing.T) {
	keys := keysOf(t, "", "sesame", "")
	message := symmetric(t, noise(100_000), &packet.Config{
		AEADConfig: &packet.AEADConfig{ChunkSize: 1 << 12},
		S2KConfig:  &s2k.Config{S2KMode: s2k.Argon2S2K, Argon2Config: &s2k.Argon2Config{Memory: 64, NumberOfPasses: 1, DegreeOfParallelism: 1}},
	})
	if got, _, err := open(message, keys); !Begins([]byte(message), false) || err != nil || got != noise(100_000) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
	changed := []byte(message)
	changed[len(changed)-1] ^= 1
	if _, _, err := open(string(changed), keys); err == nil {
		t.Error("the last tag was not checked")
	}
	changed[2+5+16+3] = 31 // the exponent of Argon2's memory
	if _, _, err := open(string(changed), keys); err == nil || !strings.Contains(err.Error(), "Argon2") {
		t.Errorf("got %v", err)
	}
}

func TestASignerMayHaveExpiredSince(t *testing.T) {
	at := func(daysAgo int) *packet.Config {
		return &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, KeyLifetimeSecs: 10 * 86400, Time: func() time.Time { return time.Now().AddDate(0, 0, -daysAgo) }}
	}
	sender, err := openpgp.NewEntity("sender", "", "", at(30))
	if err != nil {
		t.Fatal(err)
	}
	var public, message bytes.Buffer
	w, err := openpgp.Sign(&message, sender, nil, at(25))
	if err != nil || w.Close() != nil || sender.Serialize(&public) != nil {
		t.Fatal(err)
	}
	keys := keysOf(t, "", "", public.String())
	if _, signed, err := open(message.String(), keys); !signed || err != nil {
		t.Errorf("got %v and %v", signed, err)
	}
	key := keys.signers.KeysById(sender.PrimaryKey.KeyId)[0]
	if checkStanding(key, &packet.Signature{CreationTime: at(5).Now()}) == nil {
		t.Error("a signature from after the expiry was accepted")
	}
}

func FuzzMessage(f *testing.F) {
	quick := &s2k.Config{S2KMode: s2k.IteratedSaltedS2K, S2KCount: 1024}
	f.Add([]byte(symmetric(f, "a,b\n", &packet.Config{S2KConfig: quick, DefaultCompressionAlgo: packet.CompressionZLIB})))
	f.Add([]byte("\xa3\x00\xcb\x07b\x00\x00\x00\x00\x00a"))
	f.Add([]byte(armorMessage + "\n\nywdiAAAAAABh\n=abcd\n-----END PGP MESSAGE-----\n"))
	keys := keysOf(f, "", "sesame", "")
	f.Fuzz(func(t *testing.T, message []byte) {
		Begins(message, true)
		m, err := Open(bufio.NewReader(bytes.NewReader(message)), keys)
		if err != nil {
			return
		}
		if got, err := io.ReadAll(io.LimitReader(m, 1<<20)); err == nil && m.Encrypted() && string(got) != "a,b\n" {
			t.Fatalf("a forgery gave %q", got)
		}
	})
}
