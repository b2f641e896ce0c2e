package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/sluice/discover"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// successMarker is what Spark and Hadoop write in a folder once it is complete.
const successMarker = "_SUCCESS"

// comesLast reports whether a file is a marker, whose copy must follow the rest of its folder's.
func (p *part) comesLast(key string) bool {
	name := key[strings.LastIndexByte(key, '/')+1:]
	return p.Table == "" && name != "" && (name == successMarker || name == p.Marker || name == p.DoneMarker)
}

// holdMarkers takes the markers out of some due files, and leaves them to the
// run's end. The ledger notes them, since another process may end it.
func (r *Run) holdMarkers(ctx context.Context, p *part, due []store.Object) (rest []store.Object, err error) {
	if p.Table != "" || p.MarkDelivered {
		return due, nil
	}
	if r.opts.DryRun {
		return r.dryMarkers.hold(slices.Index(r.parts, p), p, due), nil
	}
	var ids []string
	rest = slices.DeleteFunc(due, func(o store.Object) bool {
		if p.comesLast(o.Key) {
			ids = append(ids, r.source.Store.ID(o.Key))
		}
		return p.comesLast(o.Key)
	})
	return rest, p.target.copies().HoldMarkers(ctx, ids)
}

// A markerPlan decides which markers a run may write. It goes by a fresh listing and
// the ledger, so it also counts what other runs and jobs have failed to deliver.
type markerPlan struct {
	*Run
	target *target
	// heldKeys are the markers that wait, and held those of them that are still to be copied.
	heldKeys map[string]bool
	held     []heldMarker
	listed   time.Time
	// surveyed is the source folder that was listed.
	surveyed string
	// These have the folders, in the source and at the destination, that have a
	// file in or beneath them which is yet to be delivered.
	openInSource, openAtDestination map[string]bool
	// incomplete says that the source could not be listed, so any folder may have one.
	incomplete bool
}

type heldMarker struct {
	store.Object
	entity int
}

func (r *Run) planMarkers(ctx context.Context, t *target, total Summary) (*markerPlan, error) {
	m := &markerPlan{Run: r, target: t, heldKeys: map[string]bool{}, openInSource: map[string]bool{}, openAtDestination: map[string]bool{}}
	folders, err := m.sourceFolders(ctx)
	if err != nil || len(folders) == 0 {
		return m, err
	}
	if r.latest == nil && r.transfer.anyEntity(func(e Entity) bool { return e.Latest }) {
		if r.latest, err = r.findLatest(ctx, &r.listing); err != nil {
			return m, err
		}
	}
	m.listed, m.surveyed, m.incomplete = time.Now(), commonFolder(folders), total.Unlisted > 0
	for entity := 0; entity < len(r.parts) && !m.incomplete && err == nil; entity++ {
		err = m.survey(ctx, entity)
	}
	if m.incomplete {
		r.note(remedy.Sprintf("no marker was written, because the listing is incomplete"))
	}
	return m, err
}

// sourceFolders returns those whose files bear on a marker that waits.
func (m *markerPlan) sourceFolders(ctx context.Context) (folders []string, _ error) {
	ids, err := m.target.copies().HeldMarkers(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		key, ours := strings.CutPrefix(id, m.source.Store.ID(""))
		if ours && slices.ContainsFunc(m.parts, func(p *part) bool { return p.comesLast(key) && p.whole.Match(key) }) {
			m.heldKeys[key], folders = true, append(folders, folderOf(key))
			if len(m.doneMarkers()) > 0 { // its copy will leave a folder to be marked
				folders = append(folders, m.sourceOf(folderOf(m.source.Below(key))))
			}
		}
	}
	for _, name := range m.doneMarkers() {
		unmarked, err := m.target.copies().UnmarkedFolders(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, folder := range unmarked {
			folders = append(folders, m.sourceOf(folder))
		}
	}
	return folders, nil
}

// sourceOf returns the source folder beneath which lie all the files of one at the destination.
func (m *markerPlan) sourceOf(folder string) string {
	if folder == "" || m.transfer.anyEntity(func(e Entity) bool { return e.As != "" }) {
		return ""
	}
	return m.source.folder() + folder
}

func (m *markerPlan) doneMarkers() (names []string) {
	for _, p := range m.parts {
		if p.DoneMarker != "" && !slices.Contains(names, p.DoneMarker) {
			names = append(names, p.DoneMarker)
		}
	}
	return names
}

func folderOf(key string) string {
	folder, _ := path.Split(key)
	return folder
}

// commonFolder returns the deepest that holds all of these, in a spelling that a listing can start from.
func commonFolder(folders []string) string {
	common := folders[0]
	for _, folder := range folders {
		for !strings.HasPrefix(folder, common) || !utf8.ValidString(common) {
			common = folderOf(common[:len(common)-1])
		}
	}
	return common
}

// survey looks at an entity's files.
func (m *markerPlan) survey(ctx context.Context, entity int) error {
	p, folder := m.parts[entity], m.surveyed
	beneath := func(yield func(store.Object, error) bool) {
		for o, err := range m.files(ctx, p, p.whole, discover.Options{StartAfter: folder, Stats: &m.listing}) {
			if o.Key > folder && !strings.HasPrefix(o.Key, folder) || !yield(o, err) {
				return
			}
		}
	}
	failed := func(err error) {
		m.incomplete = true
		m.listingErrors(ctx, p)(err)
	}
	for objects := range inBatches(beneath, failed) {
		statuses, err := m.lookup(ctx, m.target, objects)
		if err != nil {
			return err
		}
		for i, o := range objects {
			switch due := statuses[i].Due(o.Version()); {
			case m.heldKeys[o.Key] && p.comesLast(o.Key) && (due || p.Repair):
				m.held = append(m.held, heldMarker{o, entity})
			case due:
				m.keepOpen(p, o)
			}
		}
	}
	return context.Cause(ctx)
}

// keepOpen notes that a file is yet to be delivered.
func (m *markerPlan) keepOpen(p *part, o store.Object) {
	copyPath, _ := m.file(p, o).CopyPath() // one that can have none keeps only the top folder open
	addFoldersAbove(m.openInSource, o.Key)
	addFoldersAbove(m.openAtDestination, copyPath)
}

func addFoldersAbove(folders map[string]bool, key string) {
	for folder := folderOf(key); !folders[folder]; folder = folderOf(strings.TrimSuffix(folder, "/")) {
		folders[strings.Clone(folder)] = true
	}
}

// copyHeld copies the markers whose folders are complete, the deepest first.
func (m *markerPlan) copyHeld(ctx context.Context) error {
	if m.incomplete {
		return nil
	}
	slices.SortStableFunc(m.held, func(a, b heldMarker) int { return strings.Compare(a.Key, b.Key) })
	m.held = slices.CompactFunc(m.held, func(a, b heldMarker) bool { return a.Key == b.Key }) // the first entity takes it
	for _, level := range files.DeepestFirst(m.held, func(h heldMarker) string { return h.Key }) {
		if err := m.copyLevel(ctx, level); err != nil {
			return err
		}
	}
	var released []string
	for key := range m.heldKeys {
		released = append(released, m.source.Store.ID(key))
	}
	return m.target.copies().ReleaseMarkers(ctx, released)
}

func (m *markerPlan) copyLevel(ctx context.Context, level []heldMarker) error {
	batches, objects := make([]Batch, len(m.parts)), make([]store.Object, len(level))
	for i, h := range level {
		if objects[i] = h.Object; m.openInSource[folderOf(h.Key)] {
			m.count(m.target, Tally{Selected: 1, Waiting: 1})
			continue
		}
		m.count(m.target, Tally{Selected: 1, Due: 1, DueBytes: h.Size})
		batches[h.entity] = Batch{Entity: h.entity, Listed: m.listed, Objects: append(batches[h.entity].Objects, h.Object)}
	}
	if err := m.Deliver(ctx, slices.Values(batches)); err != nil {
		return err
	}
	statuses, err := m.lookup(ctx, m.target, objects)
	if err != nil {
		return err
	}
	for i, h := range level {
		if statuses[i].Due(h.Version()) {
			m.keepOpen(m.parts[h.entity], h.Object)
			delete(m.heldKeys, h.Key) // it is not released
		}
	}
	return nil
}

// markDone writes the done markers of the folders that are complete.
func (m *markerPlan) markDone(ctx context.Context) error {
	if m.incomplete || m.listed.IsZero() {
		return nil
	}
	for _, name := range m.doneMarkers() {
		folders, err := m.target.copies().UnmarkedFolders(ctx, name)
		if err != nil {
			return err
		}
		complete := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
			return m.openAtDestination[folder] || !strings.HasPrefix(m.sourceOf(folder), m.surveyed)
		})
		if err := m.target.copies().MarkDone(ctx, name, complete); err != nil {
			return fmt.Errorf("write %s, which the next run will try again: %w", name, err)
		}
		if waiting := len(folders) - len(complete); waiting > 0 {
			m.note(remedy.Sprintf("%s is held back from %s, with files that are yet to be copied", name, Count(int64(waiting), "folder")))
		}
	}
	return nil
}

// announce ends a run's copies with what tells a partner of them: the source's own
// markers, then the manifests, and then the done markers.
func (r *Run) announce(ctx context.Context, total Summary) error {
	if r.transfer.Destination.TakesRows() {
		return nil
	}
	if r.opts.DryRun {
		return r.releaseDryMarkers(ctx)
	}
	t := r.parts[0].target
	markerPlan, err := r.planMarkers(ctx, t, total)
	if err == nil {
		err = markerPlan.copyHeld(ctx)
	}
	for _, p := range r.parts {
		if p.manifests == nil {
			continue
		}
		written, failure := t.copies().WriteManifests(ctx, p.manifests)
		for _, url := range written {
			r.note(remedy.Sprintf("wrote the manifest %s", url))
		}
		if failure != nil {
			return errors.Join(err, fmt.Errorf("write the manifest, which the next run will try again: %w", failure))
		}
	}
	if err != nil {
		return err
	}
	return markerPlan.markDone(ctx)
}
