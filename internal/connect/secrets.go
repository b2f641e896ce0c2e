package connect

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// secretName matches folded option names, ours and those of other tools, so
	// that even a URL which we refuse is not shown with its secrets.
	secretName = regexp.MustCompile(`pass|pwd|secret|token|signature|credential|(access|account|private|api)key|^(sas|sig|connectionstring|serviceaccountjson)$`)
	plainName  = regexp.MustCompile(`^[\w-]+$`)
	queryStart = regexp.MustCompile(`\?[A-Za-z][\w-]*[=&]`)
	port       = regexp.MustCompile(`^([0-9]+)(?:$|[/,]|\?[A-Za-z][\w-]*[=&])`)
	// keywordSecret is in connection strings that are not URLs.
	keywordSecret = regexp.MustCompile(`(?i)((?:^|[\s;?&])(?:password|pwd|accountkey|sharedaccesssignature)\s*=\s*)(?:'(?:\\.|[^'])*'|[^\s;]+)`)
	// bareLogin is in a driver's string, or in a URL whose :// is mistyped or missing.
	bareLogin   = regexp.MustCompile(`^((?:[\w+]+(?::/|;?//))?[^:/\s]+):[^/\\].*@`)
	nestedLogin = regexp.MustCompile(`(://)[^/@]*@|(?i:(jump=))[^&]*(?::|%3[Aa])[^&]*@`)
)

// CredentialNames returns the names of the credentials that a scheme takes.
func CredentialNames(scheme string) []string {
	return slices.Clone(KindOf(scheme).Credentials)
}

// CheckCredentials refuses names that the scheme does not take.
func CheckCredentials(scheme string, credentials map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		if scheme == "" {
			return errors.New("a local folder takes no credentials")
		}
		if !slices.Contains(KindOf(scheme).Credentials, name) {
			return unknownName("credential", name, KindOf(scheme).Credentials)
		}
	}
	return nil
}

// Redact returns the URL of any store or database without its secrets. It also
// takes text that is not a valid URL, so that errors can quote it.
func Redact(raw string) string {
	clean, _ := SplitSecrets(raw)
	if before, query, ok := strings.Cut(clean, "?"); ok {
		clean = before + "?" + nestedLogin.ReplaceAllString(query, "$1$2")
	}
	if !strings.Contains(clean, "://") {
		clean = bareLogin.ReplaceAllString(clean, "$1@")
	}
	return keywordSecret.ReplaceAllString(clean, "$1***")
}

// SplitSecrets takes the secrets out of the URL of a store or a database. The
// two results together mean what raw meant. A database's is named "password".
func SplitSecrets(raw string) (clean string, credentials map[string]string) {
	// The options of an Iceberg catalog in a folder may hold a store's URL, with its own.
	if folder, query, _ := strings.Cut(raw, "?"); strings.HasPrefix(strings.ToLower(folder), "iceberg:") && !strings.Contains(folder, "://") {
		if pairs, credentials := takeSecrets("", strings.ReplaceAll(query, "?", "&")); len(credentials) > 0 {
			return withQuery(folder, pairs), credentials
		}
		return raw, nil
	}
	prefix, rest, isURL := strings.Cut(raw, "://")
	if !isURL {
		return raw, nil
	}
	typed := strings.ToLower(prefix[strings.LastIndexByte(prefix, ':')+1:]) // after any "parquet:"
	scheme := KindOf(typed).Scheme
	login, rest := cutLogin(scheme, rest)

	if typed == "https" && azureHost.MatchString(rest) {
		scheme = Azure
	}
	before, query := cutOptions(scheme, rest)
	if scheme == "" {
		before, query, _ = strings.Cut(rest, "?")
	}
	pairs, credentials := takeSecrets(scheme, query)
	if len(credentials) > 0 {
		rest = withQuery(before, pairs)
	}

	user, password, hasPassword := strings.Cut(login, ":")
	if hasPassword && scheme == S3 {
		credentials["accessKeyId"], credentials["secretAccessKey"], user = unescape(user), unescape(password), ""
	} else if password != "" {
		credentials["password"] = unescape(password)
	}
	if user != "" {
		rest = user + "@" + rest
	}
	if len(credentials) == 0 {
		return raw, nil
	}
	return prefix + "://" + rest, credentials
}

// cutLogin cuts "user:password@" off what follows a scheme. People paste
// passwords without encoding them, so one may hold /, ?, # or @.
func cutLogin(scheme, rest string) (login, after string) {
	end := startOfQuery(rest, 0)
	if slash := strings.IndexByte(rest[:end], '/'); slash >= 0 {
		end = slash
	}
	if user, password, ok := strings.Cut(rest, ":"); ok && len(user) < end && !strings.Contains(user, "[") && !startsWithPort(scheme, user, password) {
		if at := strings.IndexByte(password, '@'); at >= 0 {
			end = startOfQuery(rest, len(user)+at+1)
		}
	}
	at := strings.LastIndexByte(rest[:end], '@')
	return rest[:max(at, 0)], rest[at+1:]
}

// startsWithPort reports whether what follows the first colon is a port, and
// cannot as well be a password such as 123/abc.
func startsWithPort(scheme, before, after string) bool {
	found := port.FindStringSubmatch(after)
	if found == nil {
		return false
	}
	path := after[:startOfQuery(after, 0)]
	if !strings.Contains(path, "@") {
		return true
	}
	if KindOf(scheme).Server && slices.ContainsFunc(strings.Split(path, "@")[1:], startsWithHost) {
		return false // user@corp:22/abc@host, since such logins often have an @ in them
	}
	_, err := strconv.ParseUint(found[1], 10, 16)
	return err == nil && strings.Contains(before, "@") // as in user@host:22/a@b
}

func startsWithHost(text string) bool {
	host, _, _ := strings.Cut(text, "/")
	host, _, _ = strings.Cut(host, "?")
	return hostName.MatchString(host)
}

// startOfQuery returns the length of text if no query starts at or after from.
func startOfQuery(text string, from int) int {
	if found := queryStart.FindStringIndex(text[from:]); found != nil {
		return from + found[0]
	}
	return len(text)
}

func holdsSecret(query string) bool {
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, ok := strings.Cut(pair, "="); ok && plainName.MatchString(name) && isSecret(name) {
			return true
		}
	}
	return false
}

func isSecret(name string) bool {
	// These two name where a password is kept, or how it is sent.
	name = fold(name)
	return secretName.MatchString(name) && name != "passfile" && !strings.HasPrefix(name, "allow")
}

// takeSecrets splits a query into its plain name=value pairs and its credentials.
func takeSecrets(scheme, query string) (plain []string, secrets map[string]string) {
	secrets = map[string]string{}
	// A shared access signature is pasted as it comes: many fields, one of them sig.
	pastedSAS := scheme == Azure && strings.Contains("&"+query, "&sig=")
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		_, known := findOption(scheme, name)
		switch {
		case pair == "":
		case pastedSAS && !known:
			secrets["sas"] = strings.TrimPrefix(secrets["sas"]+"&"+strings.TrimPrefix(pair, "sas="), "&")
		case isSecret(name) || credentialName(scheme, name) != "":
			if usual := credentialName(scheme, name); usual != "" {
				name = usual
			}
			secrets[name] = unescape(value)
		default:
			plain = append(plain, pair)
		}
	}
	return plain, secrets
}

// credentialName returns the documented spelling of a credential's name, if it is one.
func credentialName(scheme, typed string) string {
	for _, name := range KindOf(scheme).Credentials {
		if fold(name) == fold(typed) {
			return name
		}
	}
	return ""
}
