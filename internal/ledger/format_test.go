package ledger

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/remedy"
)

// fullEntry has a distinct value in every field, including any that is added later.
func fullEntry(t *testing.T) (e Entry) {
	value := reflect.ValueOf(&e).Elem()
	for i, field := range reflect.VisibleFields(value.Type()) {
		switch to := value.FieldByIndex(field.Index); {
		case field.Anonymous, field.Name == "Span", field.Name == "KeySum": // those two are for a database's own ledger
		case to.Kind() == reflect.String:
			to.SetString(field.Name)
		case to.Kind() == reflect.Bool:
			to.SetBool(true)
		case to.CanInt():
			to.SetInt(int64(i + 1))
		case field.Type == reflect.TypeFor[time.Time]():
			to.Set(reflect.ValueOf(time.UnixMicro(int64(i + 1)).UTC()))
		case field.Name != "Remedies":
			t.Fatalf("give %s a value", field.Name)
		}
	}
	e.Remedies = []remedy.Remedy{remedy.Set("skip", "1")}
	e.ID, e.Path, e.Copy, e.Error = "id\xff", "path\x00", "copy\uFFFD00", "error\xc3"
	return e
}

func TestAllOfAnEntryIsStored(t *testing.T) {
	want := fullEntry(t)
	var stored Stored
	check(json.Unmarshal(must(json.Marshal(want.Stored())), &stored))
	if got := stored.Entry(); !reflect.DeepEqual(got, want) {
		t.Errorf("JSON gave %+v, want %+v", got, want)
	}
	test := func(t *testing.T, config Config) {
		db := open(t, config)
		w := must(db.Join(t.Context(), func() {}))
		check(w.Update(t.Context(), func(tx *Tx) error { return tx.Put([]Entry{want}) }))
		check(w.Leave())
		if got := must(db.Get(t.Context(), []string{want.ID}))[want.ID]; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := must(db.Lookup(t.Context(), []string{want.ID}))[0]; got != want.Status {
			t.Errorf("got %+v, want %+v", got, want.Status)
		}
	}
	onBoth(t, test)
	test(t, Config{Temporary: true})
}

func TestFirstFormatIsReadAndMigrated(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		db := open(t, config)
		for _, table := range []string{"format", "destinations", "files", "writers", "claims", "items"} {
			must(db.pool.Exec("drop table sluice_ledger_" + table))
		}
		must(db.pool.Exec(db.dialect.rebind(firstFormat)))
		for _, row := range [][4]string{{"a", "delivered", "1", "1"}, {"b", "archived", "", ""}, {"c", "failed", "2", "1"}} {
			none := []byte{}
			must(db.pool.Exec(db.dialect.rebind("insert into sluice_ledger_files values (?, ?, ?, ?, ?, 7, 0, 'h', 0, ?, 0, ?, 7, ?, 0, ?)"),
				numberFor(config.Destination, ""), []byte(row[0]), row[1], []byte(row[2]), none, none, none, []byte(row[3]), none))
		}
		for _, config.ReadOnly = range []bool{true, false, true} {
			db, got := open(t, config), ""
			for e, err := range db.Entries(t.Context(), Query{}) {
				got += fmt.Sprintln(must(e, err).ID, must(db.Lookup(t.Context(), []string{e.ID}))[0].State, e.Held, e.HeldSize, e.Moved)
			}
			if want := "a delivered 1 7 false\nb archived  7 true\nc failed 1 0 false\n"; got != want {
				t.Errorf("read only %v: got %q, want %q", config.ReadOnly, got, want)
			}
		}
		if version := must(db.format(t.Context(), db.pool)); version != formatVersion {
			t.Errorf("it has format %d", version)
		}
	})
}

func TestRelocate(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		db := open(t, config)
		record(t, db, marked("in/a"), marked("in/x/a"), marked("inner/a"), Entry{ID: "new/x/a", Status: Status{State: Failed}})
		for _, step := range []struct{ from, to, want string }{
			{"in/x/", "in/x/x/", "1 in/a in/x/x/a inner/a new/x/a"},
			{"in/", "in/x/", "1 in/x/a in/x/x/a inner/a new/x/a"},
			{"in/x/", "in/", "2 in/a in/x/a inner/a new/x/a"},
			{"in/", "inner/", "refused in/a in/x/a inner/a new/x/a"},
			{"in/", "new/", "2 inner/a new/a new/x/a"},
		} {
			w, got := must(db.Join(t.Context(), func() {})), "refused"
			_ = w.Update(t.Context(), func(tx *Tx) error {
				moved, err := tx.Relocate(step.from, step.to)
				if err == nil {
					got = fmt.Sprint(moved)
				}
				return err
			})
			check(w.Leave())
			if got += " " + strings.Join(idsOf(t, db, Query{}), " "); got != step.want {
				t.Errorf("%s to %s gave %q, want %q", step.from, step.to, got, step.want)
			}
		}
		if got := must(db.Lookup(t.Context(), []string{"new/x/a"}))[0]; got != marked("in/x/a").Status {
			t.Errorf("got %+v", got)
		}
	})
}
