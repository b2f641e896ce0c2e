package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

const (
	// maxTables stops a capture that takes a serial number from making a table of each file.
	maxTables = 1000
	// ownerSearch is how many entries are read to find which kind of file a table has.
	ownerSearch = 1000
)

// targetFor returns the target of one of a part's keys, and opens it if need be.
func (r *Run) targetFor(ctx context.Context, p *part, key string) (*target, error) {
	if p.template == nil {
		return p.target, nil
	}
	table, kind, err := r.tableOf(p, key)
	if err != nil {
		return nil, err
	}
	t, err := r.open(ctx, p.Entity, table)
	if mistake, ok := errors.AsType[*invalid.Field](err); ok && mistake.Path == "table" {
		return nil, misnamedf("its table would be %s: %v", table, remedy.Message{Text: mistake.Problem, Remedies: mistake.Named})
	} else if err != nil {
		return nil, err
	}
	if t.named != p.Table {
		return nil, misnamedf("its table would be %s, which the entry with the table %q loads; leave the file out of one of the two", table, t.named)
	}
	owner, err := r.ownerOf(ctx, p, t, kind)
	if err == nil && owner != kind {
		return nil, misnamedf("%s and %s would both get the table %s, so only %[2]s is loaded; rename the file, or load it by an entry of its own", kind, owner, table)
	}
	return t, err
}

// ownerOf returns the kind of file that a table takes: that which it has already,
// or else the first to ask.
func (r *Run) ownerOf(ctx context.Context, p *part, t *target, asking string) (string, error) {
	r.opening.Lock()
	defer r.opening.Unlock()
	if t.kind != "" {
		return t.kind, nil
	}
	root, read := r.source.Store.ID(""), 0
	for entry, err := range t.entries(ctx, ledger.Query{Prefix: root + r.source.path}) {
		if err != nil {
			return "", err
		}
		if key := strings.TrimPrefix(entry.ID, root); entry.Holds() && p.whole.Match(key) {
			if table, kind, err := r.tableOf(p, key); err == nil && table == t.table {
				asking = kind
				break
			}
		}
		if read++; read == ownerSearch {
			break
		}
	}
	t.kind = asking
	return t.kind, nil
}

// open returns the target of this name. If it is the first to ask, e says how to open it.
func (r *Run) open(ctx context.Context, e Entity, table string) (*target, error) {
	r.opening.Lock()
	defer r.opening.Unlock()
	if t := r.byTable[strings.ToLower(table)]; t != nil {
		return t, nil
	}
	if len(r.targets) == maxTables {
		return nil, invalid.Fieldf("transferEntity", "the table %q names more than %d tables, such as %s; capture only the part of a name that says its kind",
			e.Table, maxTables, table)
	}
	t, err := openTarget(ctx, r.transfer.Destination, e, table, r.opts)
	if err != nil {
		return nil, err
	}
	r.targets, r.byTable[strings.ToLower(table)] = append(r.targets, t), t
	return t, nil
}

// targetFiles are those of a part's files that go to one target.
type targetFiles struct {
	target  *target
	objects []store.Object
}

// route divides a part's files among their targets. Those that get none go to
// misnamed, if it is set.
func (r *Run) route(ctx context.Context, p *part, objects []store.Object, misnamed func(store.Object, error)) ([]targetFiles, error) {
	if p.template == nil {
		return []targetFiles{{p.target, objects}}, nil
	}
	var shares []targetFiles
	places := map[*target]int{}
	for _, object := range objects {
		if p.isMarker(object.Key) {
			continue
		}
		t, err := r.targetFor(ctx, p, object.Key)
		if _, ok := errors.AsType[misnamedError](err); ok {
			if misnamed != nil {
				misnamed(object, err)
			}
			continue
		} else if err != nil {
			return nil, err
		}
		if _, ok := places[t]; !ok {
			places[t], shares = len(shares), append(shares, targetFiles{target: t})
		}
		shares[places[t]].objects = append(shares[places[t]].objects, object)
	}
	return shares, nil
}

// brings reports whether a part delivers a file to this target.
func (r *Run) brings(p *part, t *target, o store.Object) bool {
	return r.reaches(p, t, o) && (!p.Latest || r.isLatest(p, o))
}

// reaches reports whether a part selects a file, and names this target for it.
func (r *Run) reaches(p *part, t *target, o store.Object) bool {
	if p.Table != t.named || !p.selects(o) {
		return false
	}
	if p.template == nil {
		return true
	}
	table, _, err := r.tableOf(p, o.Key)
	return err == nil && table == t.table
}

// targetsOf returns the targets that a run has to finish, given all that its jobs did.
func (r *Run) targetsOf(ctx context.Context, total Summary) (targets []*target, err error) {
	for _, p := range r.parts {
		if p.template == nil && !slices.Contains(targets, p.target) {
			targets = append(targets, p.target)
		}
	}
	for _, table := range total.tablesWith(func(Tally) int64 { return 1 }) {
		i := slices.IndexFunc(r.parts, func(p *part) bool { return p.template != nil && p.Table == total.Templates[table] })
		if i >= 0 {
			t, err := r.open(ctx, r.parts[i].Entity, table)
			if err != nil {
				return nil, err
			}
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// historyOf opens the tables that a part's template could name. They are
// not the run's own, since another entity may be the one that fills them.
func (r *Run) historyOf(ctx context.Context, p *part) (*History, error) {
	tables, err := Transfer{Destination: r.transfer.Destination, TransferEntity: []Entity{p.Entity}}.Tables(ctx, r.opts)
	if len(tables) == 0 && (err == nil || errors.Is(err, errNoTableList)) {
		return &History{opts: Options{reopener: &reopener{}}}, nil
	} else if err != nil {
		return nil, err
	}
	return OpenHistory(ctx, r.transfer.Destination, tables, r.opts)
}
