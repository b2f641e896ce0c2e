package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/scratch"
	"example.com/sluice/store"
)

func manifestQueue(folderID string) string { return "manifest " + folderID }

// A manifestLine tells a partner of one copy.
type manifestLine struct {
	Path     ledger.Raw `json:"path"`
	Size     int64      `json:"size"`
	Checksum string     `json:"checksum"`
}

// items returns the work that a copy's delivery leaves for the end of a run.
func (j *job) items() (items []ledger.Item) {
	copying := j.file.Copying
	if copying == nil {
		return nil
	}
	if copying.Manifest != "" && !j.found {
		line, _ := json.Marshal(manifestLine{ledger.Raw(j.path), j.file.Size, j.checksum}) // plain strings and numbers cannot fail
		items = append(items, ledger.Item{Queue: manifestQueue(copying.Manifest), Name: j.path, Value: string(line)})
	}
	if copying.DoneMarker != "" {
		items = append(items, ledger.Item{Queue: doneQueue(copying.DoneMarker), Name: j.path[:strings.LastIndexByte(j.path, '/')+1]})
	}
	return items
}

// WriteManifests puts a manifest of the copies that none names yet, and any that
// a killed run left unwritten. It returns their URLs.
//
// Copies get their manifest's name before it is written, so writing it again
// after a kill leaves each of them in exactly one.
func (s *Sink) WriteManifests(ctx context.Context, folder *connect.Place) (written []string, err error) {
	queue := manifestQueue(folder.Store.ID(folder.Path))
	names, err := s.Ledger.Batches(ctx, queue)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	err = s.locked(ctx, s.config.Note, func(held *session) error {
		fresh := time.Now().UTC().Format("20060102T150405.000Z-") + strings.ToLower(rand.Text()[:8]) + ".jsonl"
		if err := held.Update(ctx, func(tx *ledger.Tx) error { return tx.Seal(queue, fresh) }); err != nil {
			return err
		}
		for _, name := range append(slices.DeleteFunc(names, func(name string) bool { return name == "" }), fresh) {
			ok, err := s.writeManifest(ctx, queue, name, folder)
			if err != nil {
				return err
			}
			if ok {
				written = append(written, folder.Store.URL(folder.Path+name))
			}
			if err := held.Update(ctx, func(tx *ledger.Tx) error { return tx.DequeueBatch(queue, name) }); err != nil {
				return err
			}
		}
		return nil
	})
	return written, err
}

func (s *Sink) writeManifest(ctx context.Context, queue, name string, folder *connect.Place) (written bool, err error) {
	var lines scratch.Buffer
	defer lines.Discard()
	err = s.Ledger.Items(ctx, queue, name, func(item ledger.Item) { _, _ = io.WriteString(&lines, item.Value+"\n") })
	if err = cmp.Or(err, lines.Err()); err != nil || lines.Size() == 0 { // another worker has seen to it
		return false, err
	}
	(&Folder{Store: folder.Store, Prefix: folder.Path}).DiscardPartial(ctx, name)
	return true, folder.Store.Put(ctx, folder.Path+name, lines.Reader(), store.PutOptions{Size: lines.Size()})
}
