package transfer_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/transfer"
)

const drivers = "example.com/sluice/transfer/driver/"

func linkedBy(t *testing.T, packages ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

func TestOnlyImportedDriversAreLinked(t *testing.T) {
	libraries := map[string]string{
		"s3": "github.com/aws/", "gcs": "cloud.google.com/", "azure": "github.com/Azure/", "sftp": "example.com/sluice/store/sftp",
		"mysql": "github.com/go-sql-driver/", "postgres": "github.com/jackc/",
		"duckdb": "example.com/sluice/internal/dest/sql/duckdb", "sqlite": "example.com/sluice/internal/dest/sql/sqlite",
		"parquet": "example.com/sluice/internal/dest/parquet/journal", "iceberg": "github.com/apache/iceberg-go", "ftp": "github.com/jlaffaye/",
	}
	for imported := range libraries {
		linked := linkedBy(t, ".", drivers+imported)
		for driver, library := range libraries {
			has := slices.ContainsFunc(linked, func(name string) bool { return strings.HasPrefix(name, library) })
			if signs := imported == "iceberg" && driver == "s3"; has != (driver == imported) && !signs { // its catalogs may need SigV4
				t.Errorf("with the driver %s, linking %s is %t", imported, library, has)
			}
		}
	}
}

func TestEveryKindHasItsDriverInAll(t *testing.T) {
	linked := linkedBy(t, drivers+"all")
	var names []string
	for _, kind := range connect.Kinds[1:] {
		names = append(names, kind.Driver)
	}
	for _, kind := range dest.Kinds {
		names = append(names, kind.Driver)
	}
	for _, name := range names {
		if !slices.Contains(linked, drivers+name) {
			t.Errorf("driver/all does not import %s", name)
		}
	}
}

func TestAMissingDriverIsNamed(t *testing.T) {
	for _, c := range []struct{ source, destination, archive, field, driver string }{
		{"s3://bucket/in/", "w.sqlite", "", "datastore.url", "s3"},
		{"in", "w.duckdb", "", "destination.url", "duckdb"},
		{"in", "postgres://localhost/db", "", "destination.url", "postgres"},
		{"in", "gs://bucket/out/", "", "destination.url", "gcs"},
		{"in", "w.sqlite", "sftp://me@localhost/done", "transferEntity[0].archiveTo", "sftp"},
	} {
		err := transfer.Validate(transfer.Spec{
			Datastore: transfer.Datastore{URL: c.source}, Destination: transfer.Destination{URL: c.destination},
			TransferEntity: []transfer.Entity{{Table: "t", Handling: transfer.Handling{ArchiveTo: c.archive}}},
		})
		mistake, ok := errors.AsType[*transfer.FieldError](err)
		if !ok || mistake.Path != c.field || !strings.Contains(mistake.Problem, `import _ "`+drivers+c.driver+`"`) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestAFailedFileFailsTheRun(t *testing.T) {
	in, long := t.TempDir(), time.Now().Add(-time.Hour)
	for name, text := range map[string]string{"good.json": `{"a":1}`, "bad.json": `{"a":`} {
		path := filepath.Join(in, name)
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, long, long)); err != nil {
			t.Fatal(err)
		}
	}
	summary, err := transfer.Run(t.Context(), transfer.Spec{
		Datastore: transfer.Datastore{URL: in}, Destination: transfer.Destination{URL: filepath.Join(t.TempDir(), "w.sqlite")},
		TransferEntity: []transfer.Entity{{Table: "t"}},
	}, transfer.Options{State: t.TempDir()})
	if err == nil || summary.Delivered != 1 || len(summary.Failures) != 1 || !strings.HasSuffix(summary.Failures[0].File, "bad.json") {
		t.Errorf("got %+v, %v", summary, err)
	}
}
