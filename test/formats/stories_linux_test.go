package formats_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/sluice/internal/testkit/servers"
)

// A story is begun by an earlier version, and continued by this one.
type story struct {
	name string
	// server gives an empty database, if the story needs one.
	server func(testing.TB) string
	// begin and goOn are given that database's URL.
	begin, goOn func(s *site, database string)
}

func stories() []story {
	all := []story{
		{"copies", nil, beginCopies, goOnWithCopies},
		{"killed-copies", nil, beginKilledCopies, goOnWithKilledCopies},
		{"parquet", nil, beginParquet, goOnWithParquet},
		{"service-sqlite", nil, beginService, goOnWithService},
		{"service-postgres", servers.Postgres, beginService, goOnWithService},
		{"sharing", nil, beginSharing, goOnWithSharing},
		{"applied", nil, beginApplied, goOnWithApplied},
	}
	inFile := func(name string) func(testing.TB) string { return func(testing.TB) string { return name } }
	for _, s := range []story{
		{name: "sqlite", server: inFile("tables.sqlite")}, {name: "duckdb", server: inFile("tables.duckdb")},
		{name: "postgres", server: servers.Postgres}, {name: "mariadb", server: servers.MariaDB}, {name: "mysql", server: servers.MySQL},
	} {
		all = append(all, story{s.name, s.server, beginTables, goOnWithTables}, story{"feeds-" + s.name, s.server, beginFeeds, goOnWithFeeds})
	}
	return append(all, story{"feeds-iceberg", inFile("iceberg:lake"), beginFeeds, goOnWithFeeds})
}

// storyFolder is where every story takes place, since ledgers know a local file by its whole path.
const storyFolder = "/tmp/sluice-story"

func (st story) open(t *testing.T) (s *site, database string) {
	if st.server != nil {
		database = st.server(t)
	}
	lock, err := os.OpenFile(storyFolder+".lock", os.O_RDONLY|os.O_CREATE, 0o644)
	if err == nil {
		t.Cleanup(func() { _, _ = os.RemoveAll(storyFolder), lock.Close() })
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	if err == nil {
		err = os.RemoveAll(storyFolder)
	}
	if err == nil {
		err = os.Mkdir(storyFolder, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return newSiteIn(t, storyFolder), database
}

func TestWriteStories(t *testing.T) {
	if *write == "" {
		t.Skip("-write NAME writes fixtures")
	}
	binary := servers.Sluice(t)
	for _, st := range stories() {
		t.Run(st.name, func(t *testing.T) {
			s, database := st.open(t)
			s.binary = binary
			st.begin(s, database)
			s.dump(database)
			s.save(filepath.Join(*write, st.name+".zip"))
		})
	}
}

func TestStoriesGoOn(t *testing.T) {
	for _, st := range stories() {
		paths, _ := filepath.Glob(filepath.Join(testdata, "*", st.name+".zip"))
		if len(paths) == 0 {
			t.Errorf("the story %s has no fixture", st.name)
		}
		for _, path := range paths {
			name := filepath.Base(filepath.Dir(path)) + " " + st.name
			play := func(t *testing.T, moved bool) {
				s, database := st.open(t)
				s.restore(path)
				s.wantNoTraceOfAMachine()
				s.undump(database, moved)
				s.adoptFolders()
				st.goOn(s, database)
			}
			t.Run(name, func(t *testing.T) { play(t, false) })
			if st.name == "postgres" {
				t.Run(name+" from a dump", func(t *testing.T) { play(t, true) })
			}
		}
	}
}

func (s *site) wantNoTraceOfAMachine() {
	for _, name := range s.files() {
		content := strings.ReplaceAll(s.read(name), storyFolder, "")
		for _, trace := range []string{"127.0.0.1", "/root/", "/home/", "TestWrite"} {
			if strings.Contains(content, trace) {
				s.Errorf("%s holds %q", name, trace)
			}
		}
	}
}

// adoptFolders makes the ledgers of local folders those of the restored ones. Format 1 tells
// the folders at one path apart by their time of birth, which no archive can bring back. The
// rule is spelled out again here, so that a change to it fails the stories.
func (s *site) adoptFolders() {
	ledgers, _ := filepath.Glob("state/ledgers/*.sqlite")
	for _, path := range ledgers {
		db := s.database(path)
		var url string
		s.check(db.QueryRow("SELECT url FROM sluice_ledger_destinations").Scan(&url))
		folder, isLocal := strings.CutPrefix(url, "file://")
		if !isLocal {
			continue
		}
		var info unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, folder, 0, unix.STATX_BTIME, &info) != nil || info.Mask&unix.STATX_BTIME == 0 {
			s.Skip("this file system has no times of birth")
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00born %d", url, info.Btime.Sec*1e9+int64(info.Btime.Nsec)))
		for _, table := range []string{"destinations", "files", "writers", "claims"} {
			_, err := db.Exec("UPDATE sluice_ledger_"+table+" SET destination = ?", int64(binary.BigEndian.Uint64(sum[:])>>1))
			s.check(err)
		}
	}
	s.closeDatabases()
}

// wantFiles checks all that a local folder holds, as path=content.
func (s *site) wantFiles(folder string, want ...string) {
	s.Helper()
	var got []string
	for _, name := range s.files() {
		if path, ok := strings.CutPrefix(name, folder+"/"); ok {
			got = append(got, path+"="+s.read(name))
		}
	}
	if !slices.Equal(got, want) {
		s.Errorf("%s holds %q, want %q", folder, got, want)
	}
}
