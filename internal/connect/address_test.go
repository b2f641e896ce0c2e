package connect

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// dump spells an address on one line: scheme|user|host|path|glob|options|secrets.
func dump(a Address) string {
	fields := []string{a.Scheme, a.User, a.Host, a.Path, a.Glob, dumpMap(a.Options), dumpMap(a.secrets)}
	return strings.TrimRight(strings.Join(fields, "|"), "|")
}

func dumpMap(m map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, name+"="+m[name])
	}
	return strings.Join(pairs, " ")
}

var parseCases = map[string]string{
	"s3://b":                        "s3||b",
	"S3A://b/logs":                  "s3||b|logs",
	"s3://b/logs/*.gz":              "s3||b|logs/|*.gz",
	"s3://b/a b+c%20#d//../e":       "s3||b|a b+c%20#d//../e",
	"s3://b/logo@2x.png":            "s3||b|logo@2x.png",
	"s3://b/t=10:30/a@b":            "s3||b|t=10:30/a@b",
	"s3://b/raw{x}/report (1).csv":  "s3||b|raw{x}/report (1).csv",
	"s3://b/x/{a/b,c}/y":            "s3||b|x/|{a/b,c}/y",
	"s3://b/x/d={YYYY}/y":           "s3||b|x/|d={YYYY}/y",
	"s3://b/x/{2024..}":             "s3||b|x/|{2024..}",
	"s3://b/x/(a|b)/y":              "s3||b|x/|(a|b)/y",
	"s3://b/x/!(a)":                 "s3||b|x/|!(a)",
	"s3://b/x/!a*":                  `s3||b|x/|\!a*`,
	"s3://b/part-?.csv":             "s3||b||part-?.csv",
	"s3://b/x/data?csv":             "s3||b|x/|data?csv",
	"s3://b/x/d?te=2026/*":          "s3||b|x/|d?te=2026/*",
	"s3://b/x/a??region=eu-west-1":  "s3||b|x/|a?|region=eu-west-1",
	"s3://b?anonymous":              "s3||b|||anonymous=true",
	"s3://b/?requesterPays&seek=no": "s3||b|||requester-pays=true seek=false",
	"s3://b/x?endpoint=http://h:9/": "s3||b|x||endpoint=http://h:9",
	"s3://ID:se/c+ret@b/x":          "s3||b|x|||accessKeyId=ID secretAccessKey=se/c+ret",
	"gs://b/x/?key_file=/k%26.json": "gs||b|x/||key-file=/k&.json",

	"az://c/x?account=a&sv=1&sig=s%2B":                 "az||c|x||account=a|sas=sv=1&sig=s%2B",
	"https://a.blob.core.windows.net/c/x?sp=r&sig=a/b": "az||c|x||account=a|sas=sp=r&sig=a/b",
	"sftp://u@h":                                  "sftp|u|h|~/",
	"sftp://u@h/":                                 "sftp|u|h",
	"sftp://h:2222/out?key-file=/a@b":             "sftp||h:2222|out||key-file=/a@b",
	"s3://ID:12/ab@b/x":                           "s3||b|x|||accessKeyId=ID secretAccessKey=12/ab",
	"sftp://u@h/out/a@b?port=2222":                "sftp|u|h|out/a@b||port=2222",
	"sftp://u@h:2222/out/*@*.csv":                 "sftp|u|h:2222|out/|*@*.csv",
	"ftps://u:p@h?implicit&max-open=02":           "ftps|u|h|~/||implicit=true max-open=2|password=p",
	"ftp://h/pub/*.csv":                           "ftp||h|pub/|*.csv",
	"sftp://u@[::1]:22/a@b":                       "sftp|u|[::1]:22|a@b",
	"sftp://me@corp.example:p%40ss@h/out/*.csv":   "sftp|me@corp.example|h|out/|*.csv||password=p@ss",
	"sftp://u:p@s#s?@h/out?host-key=SHA256:a+b/c": "sftp|u|h|out||host-key=SHA256:a+b/c|password=p@s#s?",
	"sftp://u:100%@h/out?known-hosts=/a@b":        "sftp|u|h|out||known-hosts=/a@b|password=100%",

	"sftp://u@:p@h": "sftp|u@|h|~/|||password=p",

	"file:///no/such/*.csv": "|||/no/such/|*.csv",
	"*.csv":                 "|||./|*.csv",
	"no/such?region=x":      "|||no/|such?region=x",
}

func TestParse(t *testing.T) {
	for raw, want := range parseCases {
		if a, err := Parse(raw); err != nil || dump(a) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", raw, dump(a), err, want)
		}
	}
}

func TestParseExplainsMistakes(t *testing.T) {
	for raw, want := range map[string]string{
		"":                                     "give a path",
		"s3:/b/x":                              "two slashes",
		" s3://b/x":                            "remove the space",
		"smb://u:hunter2@h/x":                  "not a kind of store",
		"parquet:s3://ID:hunter2@b":            "is not a store",
		"s3:///x":                              "name a bucket",
		"s3://logs-*/x":                        "globs go after the bucket",
		"s3://host:9000/b":                     "?endpoint=",
		"s3://b/x?regoin=eu":                   "did you mean region",
		"s3://b/x?anonymus":                    "did you mean anonymous",
		"s3://b/x?endpoint_url=http://h/":      "did you mean endpoint",
		"s3://b/x?colour=red":                  "the choices are endpoint, region",
		"s3://b/x?endpoint=h:9000":             "such as https://",
		"s3://b/x?endpoint=http://u:hunter2@h": "no login",
		"s3://b/x?seek=maybe":                  "true or false",
		"s3://b/x?region=a&region=b":           "twice",
		"s3://b/x?region=":                     "needs a value",
		"s3://b/x?aws_secret_key=hunter2/":     "unknown credential",
		"gs://u:hunter2@b/x":                   "takes no user",
		"sftp://u@h:outbox":                    "sftp://user@host/folder",
		"sftp://u:a@hunter2/hunter2@h/x":       "%40",
		"sftp://u:hunter2@h/x?knownhost=/k":    "did you mean known-hosts",
		"sftp://me@corp:22/hunter2@host":       "?port=",
		"ftps://me@corp:21/a/hunter2@host/x":   "%2F",
		"sftp://h/x?jump=me:hunter2@bastion":   "jumpPassword",
		"sftp://h:22/x?port=23":                "twice",
		"ftp://h/x?max-open=0":                 "from 1",
		"sftp://u:123/hunter2@h/x":             "%2F",
		"sftp://me@corp:123456/hunter2@h/x":    "%2F",
		"sftp//u:hunter2@h/x":                  "starts with sftp://",
		"postgres:/u:hunter2@h/d":              "starts with postgres://",
		"u:hunter2@h:/out":                     "sftp://user@host/folder",
		"file://inbox":                         "absolute path",
	} {
		_, err := Parse(raw)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q) = %v; want an error with %q and no secret", raw, err, want)
		}
	}
}

func TestLocalPathThatExistsIsLiteral(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, folder := range []string{"sales [old]/{a,b}", "in/*"} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for raw, want := range map[string]string{
		"sales [old]/{a,b}": "|||sales [old]/{a,b}",
		"sales [old]/*.csv": "|||sales [old]/|*.csv",
		"sales [new]/*.csv": "|||./|sales [new]/*.csv",
		"in/*/*.csv":        "|||in/|*/*.csv",
	} {
		if a, err := Parse(raw); err != nil || dump(a) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", raw, dump(a), err, want)
		}
	}
}

func TestParseFolder(t *testing.T) {
	for raw, want := range map[string]string{
		"s3://b":                 "s3||b",
		"s3://b/out[1]?region=r": "s3||b|out[1]/||region=r",
		"out":                    "|||out/",
	} {
		if a, err := ParseFolder(raw); err != nil || dump(a) != want {
			t.Errorf("ParseFolder(%q) = %s, %v; want %s", raw, dump(a), err, want)
		}
	}
}

func TestLocalPaths(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for raw, want := range map[string][]string{
		"s3://b/x":  nil,
		"~/in/*.gz": {home + string(filepath.Separator) + "in/"},
		"sftp://h/x?known-hosts=/hosts&keyFile=~/id": {home + "/id", "/hosts"},
		"gs://b?key-file=k.json":                     {"k.json"},
	} {
		if a, err := Parse(raw); err != nil || !slices.Equal(a.LocalPaths(), want) {
			t.Errorf("LocalPaths of %q = %q, %v; want %q", raw, a.LocalPaths(), err, want)
		}
	}
}

func TestSplitSecrets(t *testing.T) {
	for raw, want := range map[string]string{
		"./inbox":                            "./inbox ",
		"s3://b/a@b?region=r":                "s3://b/a@b?region=r ",
		"parquet:s3://ID:a/b@b/x":            "parquet:s3://b/x accessKeyId=ID secretAccessKey=a/b",
		"s3://b/a?b=*?session-token=t&seek":  "s3://b/a?b=*?seek sessionToken=t",
		"az://c?sv=1&sig=s&account=a":        "az://c?account=a sas=sv=1&sig=s",
		"postgres://u:p%2F@h/db?user=a@b":    "postgres://u@h/db?user=a@b password=p/",
		"postgres://u:p@a/s#s@h:5432/db":     "postgres://u@h:5432/db password=p@a/s#s",
		"postgres://h:5432?password=p@ss":    "postgres://h:5432 password=p@ss",
		"postgres://h/db?a=b&password=p&c=d": "postgres://h/db?a=b&c=d password=p",
		"mysql://u:123@h/db":                 "mysql://u@h/db password=123",
		"mysql://h/d?allowNativePasswords=1": "mysql://h/d?allowNativePasswords=1 ",
	} {
		clean, credentials := SplitSecrets(raw)
		if got := clean + " " + dumpMap(credentials); got != want {
			t.Errorf("SplitSecrets(%q) = %s; want %s", raw, got, want)
		}
	}
}

func TestRedactTakesWhatIsNotAURL(t *testing.T) {
	for _, raw := range []string{
		"host=h password=hunter2 dbname=d",
		"host=h password='a hunter2'",
		"u:hunter2@tcp(h:3306)/d",
		"u:hunter2@h/d",
		"postgres:/u:hunter2@h/d",
		"postgres//u:hunter2@h/d",
		"postgres://u:123/hunter2@h/d",
		"AccountName=a;AccountKey=hunter2==;EndpointSuffix=x",
		"jdbc:postgresql://h/d?user=u&password=hunter2",
		"iceberg:lake?warehouse=s3://b&secretAccessKey=hunter2",
		"iceberg:lake?warehouse=az://c?account=a&accountKey=hunter2",
		"iceberg:lake?warehouse=s3://id:hunter2@b",
		"iceberg:lake?token=hunter2",
		"https://b.s3.amazonaws.com/k?X-Amz-Signature=hunter2",
	} {
		if got := Redact(raw); strings.Contains(got, "hunter2") {
			t.Errorf("Redact(%q) = %q", raw, got)
		}
	}
}

// The service stores what SplitSecrets returns, so that must mean the same.
func FuzzSplitSecretsKeepsTheMeaning(f *testing.F) {
	for raw := range parseCases {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		whole, err := Parse(raw)
		if err != nil {
			return
		}
		clean, credentials := SplitSecrets(raw)
		split, err := Parse(clean)
		if err != nil || len(split.secrets) > 0 {
			t.Fatalf("%q became %q: %s, %v", raw, clean, dump(split), err)
		}
		if split.secrets = credentials; dump(split) != dump(whole) {
			t.Fatalf("%q is %s, but split it is %s", raw, dump(whole), dump(split))
		}
		if fmt.Sprint(whole) != fmt.Sprint(split) {
			t.Fatalf("%q prints as %v and as %v", raw, whole, split)
		}
	})
}
