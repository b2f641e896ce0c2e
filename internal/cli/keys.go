package cli

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/option"
)

const passphraseVariable = "SLUICE_PGP_PASSPHRASE"

// keyFiles are the flags that fill a datastore's OpenPGP credentials from files.
type keyFiles struct{ key, passphrase, signer string }

func (k *keyFiles) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&k.key, "pgp-key", "", "a `file` with the OpenPGP private key that decrypts the files")
	flags.StringVar(&k.passphrase, "pgp-passphrase", "", "a `file` with the passphrase of that key, or of the files (default $SLUICE_PGP_PASSPHRASE)")
	flags.StringVar(&k.signer, "pgp-signer", "", "a `file` with the OpenPGP public key that must have signed each file")
	inGroup(cmd, forReading, "pgp-key", "pgp-passphrase", "pgp-signer")
	for _, name := range []string{pgp.Key, pgp.Passphrase, pgp.Signer} {
		_ = flags.SetAnnotation(option.Words(name, "-"), fieldAnnotation, []string{name})
	}
}

// A keyFile is the name of a credential, and the file that has it.
type keyFile struct{ name, path string }

func (k *keyFiles) given() []keyFile {
	all := []keyFile{{pgp.Key, k.key}, {pgp.Passphrase, k.passphrase}, {pgp.Signer, k.signer}}
	return slices.DeleteFunc(all, func(f keyFile) bool { return f.path == "" })
}

// references returns the keys as a transfer file gives them, or nil if there are none.
func (k *keyFiles) references() map[string]engine.Credential {
	all := map[string]engine.Credential{}
	if k.key != "" && os.Getenv(passphraseVariable) != "" {
		all[pgp.Passphrase] = engine.Credential{Text: "${" + passphraseVariable + "}"}
	}
	for _, flag := range k.given() {
		all[flag.name] = engine.Credential{File: engine.Literal(flag.path)}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

func (k *keyFiles) addTo(d *engine.Datastore) error {
	all := map[string]string{}
	if passphrase := os.Getenv(passphraseVariable); passphrase != "" {
		all[pgp.Passphrase] = passphrase
	}
	maps.Copy(all, d.Credentials)
	for _, flag := range k.given() {
		text, err := readKeyFile(flag.path)
		if flag.name == pgp.Passphrase { // as gpg does, take the first line
			text, _, _ = strings.Cut(strings.TrimPrefix(text, "\uFEFF"), "\n")
			text = strings.TrimSuffix(text, "\r")
		}
		if err == nil && text == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			return invalid.Fieldf(flag.name, "takes a file, and cannot read this one: %v", err)
		}
		all[flag.name] = text
	}
	if len(all) > 0 {
		d.Credentials = all
	}
	_, err := pgp.NewKeys(all) // here, so that a mistake names its flag
	return err
}

// readKeyFile keeps the path out of its error, since a user may have given the secret in its place.
func readKeyFile(path string) (string, error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, pgp.MaxKeyBytes+1))
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return string(text), err
}
