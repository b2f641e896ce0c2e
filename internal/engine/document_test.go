package engine

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

const head = "datastore: {url: s3://bucket/in/, wildcards: {Orders.csv: 'Orders_[0-9]{8}.csv'}}\n"

func decode(text string) (Transfer, error) { return Decode("t.yaml", []byte(text), Transfer.Validate) }

func TestYAMLAndJSONMeanTheSame(t *testing.T) {
	fromYAML, err := decode(head + `destination: {url: w.duckdb}
transferEntity:
  - entityType: files
    pathNames: [2026, s3://bucket/in/late/]
    globs: ["{YYYY}/*.txt"]
    modifiedAfter: 2026-01-01
    dot: false
    table: claims
    null: [N/A, 000, 1.50]
    mode: upsert
    key: [id]
    layout: [{name: id, start: 1, width: 8}]
schedule: {every: 5m}
`)
	if err != nil {
		t.Fatal(err)
	}
	e := fromYAML.TransferEntity[0]
	if e.ModifiedAfter != "2026-01-01" || e.PathNames[0] != "2026" || *e.Dot || e.Key[0] != "id" || strings.Join(e.Null, " ") != "N/A 000 1.50" {
		t.Fatalf("%+v", e)
	}
	text, _ := json.MarshalIndent(fromYAML, "", "\t")
	if fromJSON, err := decode(string(text)); err != nil || !reflect.DeepEqual(fromJSON, fromYAML) {
		t.Fatalf("%s\ngives %+v, error %v", text, fromJSON, err)
	}
}

func TestMistakesAreLocated(t *testing.T) {
	const folder, database = head + "destination: {url: out}\ntransferEntity:\n", head + "destination: {url: w.duckdb}\ntransferEntity:\n"
	for text, want := range map[string]string{
		folder + "  - maxObjects: many":                                     "t.yaml:4:17: a whole number belongs here",
		folder + "  - glob: [a]":                                            `t.yaml:4:5: unknown field "glob"; did you mean "globs"?`,
		folder + "  - date-format: mdy":                                     `unknown field "date-format"; did you mean "dateFormat"?`,
		folder + "  - path: [a]":                                            `unknown field "path"; did you mean "pathNames"?`,
		folder + "  - {}\ntable: t":                                         `unknown field "table"; it belongs under transferEntity`,
		folder + "  - schedule: {}":                                         `unknown field "schedule"; it belongs at the top level`,
		folder + "  - {}\nshedule: {}":                                      `t.yaml:5:1: unknown field "shedule"`,
		folder + "  - globs: [a, 'b[']":                                     "t.yaml:4:16: transferEntity[0].globs[1]: ",
		folder + "  - globs: ['s3://other/*']":                              "transferEntity[0].globs[0]: ",
		folder + "  - alias: Order.csv":                                     `no wildcard named "Order.csv"; it has ["Orders.csv"]`,
		folder + "  - pathNames: [s3://bucket/inbox/]":                      "pathNames[0]: \"s3://bucket/inbox/\" is not inside",
		folder + "  - table: t":                                             "table: applies only to tables",
		folder + "  - {globs: [a], true: b}":                                "t.yaml:4:",
		folder + "  - {globs: [a], ignoreCase: perhaps}":                    "t.yaml:4:30: true or false belongs here",
		folder + "  - {globs: a}":                                           "t.yaml:4:13: a list belongs here",
		folder + "  - {globs: [a], globs: [b]}":                             "already defined",
		folder + "  - globs:\n    - '**'\n    - !tmp/**\n    - x":           "t.yaml:6:7: put the glob in quotes",
		folder + "  - globs:\n    - **/*.csv":                               "t.yaml:5:7: put the glob in quotes",
		folder + "  - {}\nschedule: {cron: '0 0 30 2 *'}":                   "schedule.cron: that day never comes",
		folder + "  - {}\nschedule: {every: 1m, cron: '*'}":                 "only one of",
		database + "  - {}":                                                 "transferEntity[0].table: name the table",
		database + "  - {table: t, mirror: true}":                           "mirror: applies only to copies",
		database + "  - {table: t, globs: [a]}\n  - {table: t, globs: [b]}": `transferEntity[0] and transferEntity[1] merge into table "t"`,
		"":                          "exactly one",
		strings.Repeat("[", 100000): "nested more than",
	} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.300s\ngot %v\nwant %s", text, err, want)
		}
	}
}

func TestMistakesQuoteNoSecrets(t *testing.T) {
	_, err := decode("destination:\n  url: postgres://me:hunter2@127.0.0.1/db\n  nonsense: 1\n")
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatal(err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(head + "destination: {url: w.duckdb}\ntransferEntity:\n  - &a {table: t, globs: ['*'], layout: [{name: a, width: 1}]}\n  - *a\nschedule: {cron: 'TZ=UTC * * * * *'}")
	f.Add(`{"datastore": {"url": "gs://b"}, "destination": {"url": "out"}, "transferEntity": [{"modifiedAfter": "7d"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decode(text); err != nil {
			if located, ok := errors.AsType[*DocumentError](err); !ok || located.Line < 1 {
				t.Fatalf("%v has no position", err)
			}
		}
	})
}
