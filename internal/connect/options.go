package connect

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/invalid"
)

type optionKind int

const (
	text optionKind = iota
	boolean
	localFile
	serverURL
	count
	// hosts is a list of [user@]host[:port].
	hosts
)

type option struct {
	name string
	kind optionKind
}

var (
	optionStart   = regexp.MustCompile(`\?([A-Za-z][\w-]*)(=|&|$)`)
	optionEscaper = strings.NewReplacer("%", "%25", "&", "%26")
	nameFolder    = strings.NewReplacer("-", "", "_", "")
)

// maxGuesses bounds the question marks that are considered, each of which costs
// a pass over the URL. No real glob has as many that look like options.
const maxGuesses = 32

// cutOptions cuts a URL at the question mark that starts its options. Any other
// question mark is a glob's: "part-?.csv", "log?a" and "d?te=2026/*" hold none.
func cutOptions(scheme, rest string) (before, query string) {
	for _, at := range optionStart.FindAllStringSubmatchIndex(rest, maxGuesses) {
		name, query := rest[at[2]:at[3]], rest[at[0]+1:]
		_, known := findOption(scheme, name)
		_, misspelt := invalid.Nearest(name, optionNames(scheme))
		assigns := rest[at[4]:at[5]] == "="
		continuesGlob := strings.ContainsAny(query, "/*?[{") && !strings.Contains(query, "://")
		if known || misspelt && len(name) > 5 || assigns && (misspelt || !continuesGlob || holdsSecret(query)) {
			return rest[:at[0]], query
		}
	}
	return rest, ""
}

func (a *Address) readOptions(query string) error {
	pairs, secrets := takeSecrets(a.Scheme, query)
	maps.Copy(a.secrets, secrets)
	if err := CheckCredentials(a.Scheme, secrets); err != nil {
		return err
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		o, known := findOption(a.Scheme, name)
		if !known {
			return fmt.Errorf("%w. In a glob, [!/] also stands for any one character", unknownName("option", name, optionNames(a.Scheme)))
		}
		value, err := o.read(unescape(value))
		if err != nil {
			return fmt.Errorf("option %s %w", o.name, err)
		}
		if earlier, given := a.Options[o.name]; given && earlier != value {
			return fmt.Errorf("option %s is given twice", o.name)
		}
		a.Options[o.name] = value
	}
	return nil
}

// read checks an option's value and returns its usual spelling.
func (o option) read(value string) (string, error) {
	switch {
	case o.kind == boolean:
		switch strings.ToLower(value) {
		case "", "true", "yes", "on", "1":
			return "true", nil
		case "false", "no", "off", "0":
			return "false", nil
		}
		return "", fmt.Errorf("is true or false, not %q. Options go last, after the path", value)
	case value == "":
		return "", errors.New("needs a value")
	case o.kind == localFile:
		return expandHome(value)
	case o.kind == count:
		n, err := strconv.ParseUint(value, 10, 16)
		if err != nil || n == 0 {
			return "", fmt.Errorf("is a number from 1 to 65535, not %q", value)
		}
		return strconv.FormatUint(n, 10), nil
	case o.kind == hosts:
		for host := range strings.SplitSeq(value, ",") {
			at := strings.LastIndexByte(host, '@')
			if strings.Contains(host[:at+1], ":") || !hostName.MatchString(host[at+1:]) {
				return "", errors.New("is written user@host or user@host:port; its password is the credential jumpPassword")
			}
		}
	case o.kind == serverURL:
		u, err := url.Parse(value)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return "", errors.New("is a server's URL with no login or query, such as https://storage.example:9000")
		}
		return strings.TrimSuffix(value, "/"), nil
	}
	return value, nil
}

func findOption(scheme, name string) (option, bool) {
	i := slices.IndexFunc(KindOf(scheme).options, func(o option) bool { return fold(o.name) == fold(name) })
	if i < 0 {
		return option{}, false
	}
	return KindOf(scheme).options[i], true
}

func optionNames(scheme string) []string {
	var names []string
	for _, o := range KindOf(scheme).options {
		names = append(names, o.name)
	}
	return names
}

// fold makes key-file, key_file and keyFile one name.
func fold(name string) string {
	return strings.ToLower(nameFolder.Replace(name))
}

func unknownName(what, name string, names []string) error {
	if meant, ok := invalid.Nearest(name, names); ok {
		return fmt.Errorf("unknown %s %q: did you mean %s? The choices are %s", what, name, meant, strings.Join(names, ", "))
	}
	return fmt.Errorf("unknown %s %q: the choices are %s", what, name, strings.Join(names, ", "))
}

func withQuery(base string, pairs []string) string {
	if len(pairs) == 0 {
		return base
	}
	return base + "?" + strings.Join(pairs, "&")
}
