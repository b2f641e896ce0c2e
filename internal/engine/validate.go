package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/option"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
)

// maxEntities bounds a transfer, since each file is compared with every entity.
const maxEntities = 1000

// Validate returns the transfer's first mistake, as an [*invalid.Field]. It
// sends no request.
func (t Transfer) Validate() error {
	err := cmp.Or(
		invalid.Under("datastore", t.Datastore.Validate()),
		invalid.Under("destination", t.Destination.Validate()),
		invalid.Under("schedule", t.Schedule.Validate()),
	)
	if err != nil {
		return err
	}
	if n := len(t.TransferEntity); n == 0 || n > maxEntities {
		return invalid.Fieldf("transferEntity", "give between 1 and %d entries; {\"globs\": [\"**\"]} selects every file", maxEntities)
	}
	source, _ := t.Datastore.scope()
	var dated []bool
	for i, e := range t.TransferEntity {
		selection, err := source.Compile(e.Selection, time.Now())
		if err == nil {
			dated = append(dated, selection.HasDates())
			err = cmp.Or(t.checkEntity(e, source, selection), t.checkAgainstEarlier(i, dated))
		}
		if err != nil {
			return invalid.Under(entityPath(i), err)
		}
	}
	return nil
}

// Validate returns the datastore's first mistake, as an [*invalid.Field].
func (d Datastore) Validate() error {
	source, err := d.scope()
	if err == nil {
		_, err = source.Compile(Selection{}, time.Time{}) // the URL's own glob
	}
	if err != nil {
		return invalid.Under("url", err)
	}
	for _, alias := range slices.Sorted(maps.Keys(d.Wildcards)) {
		if alias == "" || d.Wildcards[alias] == "" {
			return invalid.Fieldf("wildcards", "each wildcard needs an alias and a value")
		}
		if _, err := pattern.Compile(pattern.Options{Wildcard: d.Wildcards[alias]}); err != nil {
			return invalid.Under("wildcards."+alias, err)
		}
	}
	if _, misplaced := d.Credentials[dest.HashKeyCredential]; misplaced {
		return invalid.Fieldf("credentials", "%s belongs with the tables that it serves; move it to the destination's credentials", dest.HashKeyCredential)
	}
	if _, err := pgp.NewKeys(d.Credentials); err != nil {
		return invalid.Under("credentials", err)
	}
	return d.Reading.Validate()
}

// Validate returns the destination's mistake, as an [*invalid.Field].
func (d Destination) Validate() error {
	url, isFolder := d.Folder()
	if url == "" {
		return invalid.Fieldf("url", "name a folder, a bucket or a database")
	}
	drv, err := driver.Of(d.Kind())
	if drv.LocalPaths != nil {
		var paths []string
		paths, _, err = drv.LocalPaths(url)
		for _, path := range paths {
			err = cmp.Or(err, checkLiteral(filepath.ToSlash(path), true))
		}
	} else if err == nil && isFolder {
		err = checkFolder(url)
	} else if err == nil && d.Kind().Home == dest.InFile {
		err = checkLiteral(url, true)
	}
	return invalid.Under("url", err)
}

func (t Transfer) checkEntity(e Entity, source scope, selection *pattern.Pattern) error {
	switch {
	case e.EntityType != "" && e.EntityType != "files":
		return invalid.Fieldf("entityType", "%q is not a type of entity; use \"files\"", e.EntityType)
	case e.MaxObjects < 0:
		return invalid.Fieldf("maxObjects", "must not be negative")
	case strings.Contains(e.Marker, "/"):
		return invalid.Fieldf("marker", "give a file name such as _SUCCESS, not a path")
	case e.Mirror && e.ArchiveTo != "":
		return invalid.Fieldf("archiveTo", "cannot be combined with mirror, which would delete the copy of each archived file")
	case e.Mirror && t.anyEntity(func(e Entity) bool { return e.ArchiveTo != "" }):
		return invalid.Fieldf("mirror", "cannot be combined with another entry's archiveTo")
	case e.Mirror && t.Datastore.readsOnce():
		return invalid.Fieldf("mirror", "cannot be used on a read-once server, where it would delete the copy of each file that has been read")
	case e.Force && !e.Mirror:
		return invalid.Fieldf("force", "applies only to mirror")
	case e.MarkDelivered && (e.Mirror || e.Repair || e.ArchiveTo != "" || e.replaces()):
		return invalid.Fieldf("markDelivered", "only records files, so it cannot be combined with mirror, repair, archiveTo or mode replace")
	case e.replaces() && t.Schedule.Queue != "":
		return invalid.Fieldf("mode", "replace needs the whole selection each time, so poll with every or cron instead of a queue")
	}
	if e.Settle != "" {
		if _, err := pattern.ParseAge(e.Settle); err != nil {
			return invalid.Under("settle", err)
		}
	}
	if e.ArchiveTo != "" {
		if err := checkFolder(e.ArchiveTo); err != nil {
			return invalid.Under("archiveTo", err)
		}
	}
	if err := cmp.Or(checkLatest(e, selection), e.checkThrottle()); err != nil {
		return err
	}
	if e.Loading = e.loading(); !t.Destination.TakesRows() {
		return cmp.Or(checkCopy(e), checkCopying(e.Copying, selection))
	}
	if e.Table == "" {
		return invalid.Fieldf("table", "name the table to load")
	}
	if name := firstSet(e.Copying); name != "" {
		return invalid.Fieldf(name, "applies only to copies, and this destination takes rows")
	}
	table, err := checkTable(e.Table, selection)
	if err != nil {
		return invalid.Under("table", err)
	}
	opts, _ := source.PatternOptions(e.Selection, time.Now()) // it has compiled
	if err := checkPathColumns(e, opts, selection); err != nil {
		return err
	}
	if drv, _ := driver.Of(t.Destination.Kind()); drv.Refuse != nil {
		err = drv.Refuse(table, e.Loading)
	}
	return cmp.Or(err, t.Datastore.ReadingFor(e).Validate(), e.Loading.Validate())
}

func checkCopy(e Entity) error {
	if !slices.Contains([]string{"", ledger.Replace, ledger.Fail, ledger.Ignore}, e.OnChange) {
		return invalid.Fieldf("onChange", "for copies, use replace, fail or ignore")
	}
	e.OnChange = ""
	name := cmp.Or(firstSet(e.Reading), firstSet(e.Loading))
	if e.PathColumns {
		name = "pathColumns"
	}
	if e.Table != "" {
		name = "table"
	}
	if name == "orderBy" {
		return invalid.Fieldf(name, "copies are ordered only for %v; add that, or leave this out", remedy.Option("latest"))
	}
	if name != "" {
		return invalid.Fieldf(name, "applies only to tables, and this destination is a folder; for rows, name %s", dest.Forms())
	}
	return nil
}

// checkAgainstEarlier holds the entities that share a table or folder to one set of rules.
func (t Transfer) checkAgainstEarlier(i int, dated []bool) error {
	e := t.TransferEntity[i]
	j := slices.IndexFunc(t.TransferEntity, func(o Entity) bool { return strings.EqualFold(o.Table, e.Table) })
	first := t.TransferEntity[j]
	both := remedy.Sprintf("%v and %v", remedy.Field(entityPath(j)), remedy.Field(entityPath(i)))
	switch {
	case first.Table != e.Table:
		return invalid.Fieldf("table", "%s spell one table in two ways, %q and %q; use one", both, first.Table, e.Table)
	case e.Table != "" && !slices.Equal(orAll(first.Globs), orAll(e.Globs)):
		return invalid.Fieldf("globs", "%s merge into table %q, so they must share the same globs; they have %q and %q",
			both, e.Table, orAll(first.Globs), orAll(e.Globs))
	case e.Table != "" && (first.Latest != e.Latest || e.Latest && (dated[j] != dated[i] || first.OrderBy != e.OrderBy)):
		return invalid.Fieldf("latest", "%s merge into table %q, so both or neither must have it, and find the newest files in the same way", both, e.Table)
	case !reflect.DeepEqual(first.loading(), e.loading()) || first.Repair != e.Repair || first.Parallel != e.Parallel:
		return invalid.Fieldf("", "%s deliver to the same place, so they must share mode, key, onChange and the other options of the destination", both)
	}
	return nil
}

func (t Transfer) anyEntity(test func(Entity) bool) bool {
	return slices.ContainsFunc(t.TransferEntity, test)
}

func entityPath(i int) string { return fmt.Sprintf("transferEntity[%d]", i) }

func orAll(globs []string) []string {
	if len(globs) == 0 {
		return []string{"**"}
	}
	return globs
}

// firstSet returns the JSON name of the first option that is set, or "".
func firstSet[Options Copying | Reading | Loading](options Options) string {
	for _, o := range option.All(&options) {
		if !o.Value.IsZero() {
			return o.Name
		}
	}
	return ""
}
