package dest

import "testing"

func TestFind(t *testing.T) {
	for url, want := range map[string]string{
		"w.duckdb": "duckdb w.duckdb", "a/W.SQLITE": "sqlite a/W.SQLITE", "sqlite:///x/y.db": "sqlite /x/y.db", "duckdb:y.db": "duckdb y.db",
		"postgresql://h/d": "postgres postgresql://h/d", "MariaDB://h/d": "mysql MariaDB://h/d", `C:\w.duckdb`: `duckdb C:\w.duckdb`,
		"s3://b/x.duckdb": "files s3://b/x.duckdb", "parquet:x.duckdb": "parquet x.duckdb", "out": "files out",
	} {
		if kind, where := Find(url); kind.Name+" "+where != want {
			t.Errorf("%s is %s at %q, want %s", url, kind.Name, where, want)
		}
	}
}
