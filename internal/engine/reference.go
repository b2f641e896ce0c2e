package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/invalid"
)

// A Credential is a secret as a transfer file gives it: text, which may hold
// references, or the path of a file.
type Credential struct {
	Text, File string
	// malformed is reported when it is resolved, so that the mistake has a line and a column.
	malformed bool
}

var errMalformedCredential = errors.New("give text or {file: PATH}, and put text in quotes if it has brackets")

type fileReference struct {
	File string `json:"file"`
}

// MarshalJSON writes text, or {"file": PATH}.
func (c Credential) MarshalJSON() ([]byte, error) {
	if c.File != "" {
		return json.Marshal(fileReference{c.File})
	}
	return json.Marshal(c.Text)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Credential) UnmarshalJSON(text []byte) error {
	if err := c.UnmarshalYAML(func(into any) error { return json.Unmarshal(text, into) }); err != nil || !c.malformed {
		return err
	}
	return errMalformedCredential
}

// UnmarshalYAML is [Credential.UnmarshalJSON] for [Decode].
func (c *Credential) UnmarshalYAML(decode func(any) error) error {
	if decode(&c.Text) == nil {
		return nil
	}
	var reference fileReference
	// The library's own error would quote a field's name, which here may be a secret in braces.
	c.malformed = decode(&reference) != nil || reference.File == ""
	c.File = reference.File
	return nil
}

func (c Credential) resolve() (string, error) {
	if c.malformed {
		return "", errMalformedCredential
	}
	if c.File == "" {
		return expand(c.Text, variable)
	}
	path, err := expand(c.File, variable)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxDocumentBytes+1))
	text := strings.TrimRight(string(content), "\r\n")
	switch {
	case err != nil:
		return "", err
	case len(content) > maxDocumentBytes:
		return "", fmt.Errorf("%s is over the limit of 1 MiB", path)
	case text == "":
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}

// A Login is a URL and its credentials, with their references not yet resolved.
type Login struct {
	URL         string                `json:"url" doc:"where it is; in a file it may hold references such as ${HOST}"`
	Credentials map[string]Credential `json:"credentials,omitempty" doc:"secrets by name, in place of the environment's"`
}

// resolve reads this process's environment and files, so the service never calls it.
func (l Login) resolve() (url string, credentials map[string]string, err error) {
	if url, err = expand(l.URL, variable); err != nil {
		return "", nil, invalid.Under("url", err)
	}
	if l.Credentials != nil {
		credentials = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Credentials)) {
		if credentials[name], err = l.Credentials[name].resolve(); err != nil {
			return "", nil, invalid.Under("credentials."+name, err)
		}
		if isPathOfKey(name, credentials[name]) {
			return "", nil, invalid.Fieldf("credentials."+name, "takes the key itself, and this is the path of a file; write {file: PATH}")
		}
	}
	return url, credentials, nil
}

// isPathOfKey reports whether a credential that should hold a key names a file.
func isPathOfKey(name, text string) bool {
	if !slices.Contains([]string{pgp.Key, pgp.Signer, "privateKey", "serviceAccountJson"}, name) {
		return false
	}
	_, err := os.Stat(text)
	return err == nil
}

// HoldsSecrets reports whether any secret, or any part of one, is written out in the login.
func (l Login) HoldsSecrets() bool {
	const mark = "\x00"
	marked := func(string) (string, error) { return mark, nil }
	url, err := expand(l.URL, marked)
	url, secrets := connect.SplitSecrets(url)
	if err != nil || connect.Redact(url) != url {
		return true
	}
	// Where a reference gives the scheme or an option's name, SplitSecrets cannot tell what is secret.
	before, after, _ := strings.Cut(url, mark)
	if !strings.Contains(before, "://") && strings.ContainsAny(after, "?=@") || strings.Contains(url, mark+"=") {
		return true
	}
	texts := slices.Collect(maps.Values(secrets))
	for _, c := range l.Credentials {
		text, err := expand(c.Text, marked)
		if err != nil {
			return true
		}
		texts = append(texts, text)
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Trim(text, mark) != "" })
}

// bareReference finds a reference whose brace YAML would take for the start of a mapping.
func bareReference(tokens token.Tokens) *token.Token {
	for _, t := range tokens {
		if t.Type == token.StringType && strings.HasSuffix(t.Value, "$") && t.NextType() == token.MappingStartType {
			return t
		}
	}
	return nil
}

// Literal returns text as a transfer file must give it to be taken as it stands.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// expand replaces each ${NAME} with its value, and each $${ with ${. Values are not
// expanded again. Its errors never quote the text, which may be a secret.
func expand(text string, valueOf func(name string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || name == "" || strings.Trim(strings.ToUpper(name), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") != "" {
			return "", errors.New("write a reference as ${NAME}, with letters, digits and _; for the two characters ${ themselves, write $${")
		}
		value, err := valueOf(name)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = rest
	}
}

// variable refuses an empty value too: CI systems give that for a secret that they
// lack, and it would turn ${ROOT}/in into /in.
func variable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	switch {
	case !set:
		return "", fmt.Errorf("$%s is not set; set it, or write $${ for the two characters ${ themselves", name)
	case value == "":
		return "", fmt.Errorf("$%s is empty; give it a value", name)
	}
	return value, nil
}
