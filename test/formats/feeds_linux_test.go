package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/testkit/s3sim"
)

// These stories store what format 1 had no place for.

const (
	hashKey = "the-hash-key-of-the-fixtures-and-nothing-else"
	changes = upsert + " --delete-when v=D --sequence seq"
	byDay   = "-g {YYYY}{MM}{DD}_*.csv --path-columns --replace-by _date"
	hidden  = "--drop ssn --hash email"
)

func beginFeeds(s *site, db string) {
	s.Setenv("SLUICE_HASH_KEY", hashKey)
	load := s.loader(db)
	s.write("changes/a.csv", "id,v,seq\n1,a,1\n2,a,1\n3,a,1\n")
	s.write("changes/b.csv", "id,v,seq\n1,D,5\n2,b,5\n")
	s.write("changes/c.csv", "id,v,seq\n3,c,5\n")
	load("changes", changes)

	s.write("days/20260101_first.csv", csv("1,a"))
	s.write("days/20260102_first.csv", csv("2,a"))
	s.write("days/20260102_second.csv", csv("2,b"))
	load("days", byDay)

	s.write("people/a.csv", "id,v,ssn,email\n1,a,078-05-1120,a@example.com\n")
	s.write("people/wrong.csv", "id,v,ssn,email\n2,x,078-05-1120,b@example.com\n")
	load("people", hidden)
	s.do("unload " + db + " --table people wrong.csv")

	s.write("snapshots/20260102.csv", csv("1,b"))
	load("snapshots", "-g {YYYY}{MM}{DD}.csv --latest --mode replace")

	s.put("killed/a.csv", csv("1,a"))
	s.do(loadFromBucket(db, "killed"))
	s.put("killed/b.csv", csv("2,b"))
	s.put("killed/c.csv", csv("3,c"))
	s.killAt(s3sim.Get, "killed/c.csv", loadFromBucket(db, "killed"))
}

func goOnWithFeeds(s *site, db string) {
	s.Setenv("SLUICE_HASH_KEY", hashKey)
	load := s.loader(db)
	s.write("changes/late.csv", "id,v,seq\n1,l,2\n2,l,2\n4,l,2\n") // newer than all, but for its sequence
	s.wantCounts(load("changes", changes), counts{Selected: 4, Delivered: 1})
	s.wantRows(db, "changes", "2 b, 3 c, 4 l")
	s.do("unload " + db + " --table changes c.csv") // which reads a.csv as it was read then
	s.wantRows(db, "changes", "2 b, 3 a, 4 l")

	now := s.clock
	s.clock = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	s.write("days/20260102_early.csv", csv("2,e"))
	s.clock = now
	s.write("days/20260101_second.csv", csv("1,b"))
	load("days", byDay)
	s.wantRows(db, "days", "1 b, 2 b")

	s.write("people/b.csv", "id,v,ssn,email\n3,b,078-05-1120,a@example.com\n")
	s.must(1, "load", "people", "--to", db, "--table", "people", "--drop", "ssn") // the email would be in the clear
	load("people", hidden)
	s.wantRows(db, "people", "1 a, 3 b")

	s.write("snapshots/20260101.csv", csv("1,a"))
	s.wantCounts(load("snapshots", "-g {YYYY}{MM}{DD}.csv --latest --mode replace"), counts{Selected: 1})
	s.wantRows(db, "snapshots", "1 b")

	s.do(loadFromBucket(db, "killed"))
	s.wantRows(db, "killed", "1 a, 2 b, 3 c")
}

// icebergRows spells each row's id and v, in order.
func (s *site) icebergRows(url, table string) (lines []string) {
	content, err := icebergtest.Read(s.Context(), url, table)
	s.check(err)
	for _, row := range content.Rows {
		values := map[string]*string{}
		for i, c := range content.Columns {
			values[c.Name] = row[i]
		}
		lines = append(lines, *values["id"]+" "+*values["v"])
	}
	slices.Sort(lines)
	return lines
}

const share = "cp s3://in/ s3://copies/ -g {kind:*}/* --as kind={kind}/{file} --manifest manifests --on-delivery ./hook"

// beginSharing leaves a delivery that is in no manifest, and that the hook has not heard of.
func beginSharing(s *site, _ string) {
	s.write("hook", "#!/bin/sh\necho called >> calls\n")
	s.check(os.Chmod("hook", 0o755))
	s.put("x/listed", "1")
	s.do(share)
	s.put("x/unlisted", "2")
	s.put("y/unsent", "3")
	s.killAt(s3sim.Get, "y/unsent", share)
}

func goOnWithSharing(s *site, _ string) {
	s.sim.Bucket("in").Delete("y/unsent")
	s.wantCounts(s.do(share+" --json"), counts{Selected: 2})
	if calls := s.read("calls"); calls != "called\ncalled\n" {
		s.Errorf("the hook was %q", calls)
	}
	manifests, _ := filepath.Glob("manifests/*")
	var listed string
	for _, name := range manifests {
		listed += s.read(name)
	}
	if strings.Count(listed, "\n") != 2 || !strings.Contains(listed, `"kind=x/listed"`) || !strings.Contains(listed, `"kind=x/unlisted"`) {
		s.Errorf("the manifests list\n%s", listed)
	}
}

func beginApplied(s *site, db string) {
	s.Setenv("SLUICE_DB", db)
	s.token = s.readJSON(s.do("token create kept --json")).Token
	defer s.serve()()
	for _, name := range []string{"kept", "pruned"} {
		s.write("transfers/"+name+".yaml", fmt.Sprintf("datastore: {url: '%s'}\ndestination: {url: 's3://served/%s/'}\ntransferEntity: [{globs: ['*']}]\n", source, name))
	}
	s.apply("")
}

func goOnWithApplied(s *site, db string) {
	s.Setenv("SLUICE_DB", db)
	defer s.serve()()
	s.check(os.Remove("transfers/pruned.yaml"))
	s.apply("--prune") // which deletes only what an apply is known to have made
	if transfers := s.call("GET", "transfers", "").Items; len(transfers) != 1 || transfers[0].Name != "kept" {
		s.Errorf("the transfers are %+v", transfers)
	}
}

func (s *site) apply(flags string) {
	s.Setenv("SLUICE_TOKEN", s.token)
	s.do("apply -f transfers --server " + s.url + " " + flags)
}
