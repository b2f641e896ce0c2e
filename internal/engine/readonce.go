package engine

import (
	"context"
	"path/filepath"
	"slices"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
	"example.com/sluice/store/readonce"
)

// A readOnceState stands between a source and a server that may delete what is read.
type readOnceState struct {
	// driver is nil unless the source is a file server.
	driver   store.Tree
	readOnce bool
	folder   string
	// spool is nil unless readOnce.
	spool *readonce.Spool
}

func newReadOnceState(address connect.Address, s store.Store) readOnceState {
	driver, _ := store.Driver(s).(store.Tree)
	if !address.OnServer() {
		driver = nil
	}
	return readOnceState{driver: driver, readOnce: address.IsSet("read-once")}
}

// UseState names the state folder in which to keep the files that a server gives
// out only once, in place of the usual one. Call it before any file is read.
func (s *Source) UseState(state string) error { return s.keepIn(state, false) }

// keepIn is UseState. Only a source that delivers may use up a file on the server.
func (s *Source) keepIn(state string, delivers bool) (err error) {
	k := &s.readOnceState
	if k.driver == nil {
		return nil
	}
	if state, err = FindState(state); err != nil {
		return err
	}
	if InDatabase(state) {
		state = usualState() // for the one file that shows a server to be read-once; see checkState
	}
	if k.folder = filepath.Join(state, "kept"); !k.readOnce {
		s.Store = store.Retrying(readonce.NewGuard(k.driver, k.folder))
		return nil
	}
	k.spool, err = readonce.NewSpool(k.driver, k.folder, delivers)
	s.Store = store.Retrying(k.spool)
	return err
}

// readsOnce reports whether the datastore is a server that deletes what is read.
func (d Datastore) readsOnce() bool {
	address, err := connect.Parse(d.URL)
	return err == nil && address.IsSet("read-once")
}

// checkState refuses to use up files on a server when there is no lasting place to keep them.
func (d Datastore) checkState(state string) error {
	if d.readsOnce() && InDatabase(state) {
		return invalid.Fieldf("state", "a read-once server's files must be kept on a disk until they are delivered; name a folder that lasts")
	}
	return nil
}

// releaseKept ends a run by deleting the kept files that no entry needs any more.
func (r *Run) releaseKept(ctx context.Context, total Summary) error {
	spool := r.source.readOnceState.spool
	if spool == nil || r.opts.DryRun {
		return nil
	}
	kept := spool.Kept()
	needed := map[string]bool{} // by key, for those that are selected
	for _, p := range r.parts {
		selected := slices.DeleteFunc(slices.Clone(kept), func(o store.Object) bool { return !p.selects(o) })
		shares, err := r.route(ctx, p, selected, func(o store.Object, _ error) { needed[o.Key] = true })
		if err != nil {
			return err
		}
		for _, s := range shares {
			statuses, err := r.statuses(ctx, s.target, s.objects)
			if err != nil {
				return err
			}
			heldBack := s.target.replaces && !total.Of(s.target.table).Complete() // the next run reads them all again
			for i, o := range s.objects {
				unarchived := p.ArchiveTo != "" && !statuses[i].State.SetAside() // archiving it releases it
				needed[o.Key] = needed[o.Key] || heldBack || unarchived || statuses[i].Due(o.Version())
			}
		}
	}
	var strays []store.Object
	for _, o := range kept {
		if needed, selected := needed[o.Key]; !selected {
			strays = append(strays, o)
		} else if !needed {
			if err := spool.Release(o); err != nil {
				return err
			}
		}
	}
	if len(strays) > 0 {
		r.note(remedy.Sprintf("%s holds the only copy of %s that this run does not select, such as %s; each hides any newer file of its name",
			r.source.readOnceState.folder, Count(int64(len(strays)), "file"), r.source.Store.URL(strays[0].Key)))
	}
	return nil
}
