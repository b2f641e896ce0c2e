package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// copyToArchive keeps a file's path. Where other bytes have that name already,
// it adds the file's time, and then a number. It returns the copy's key.
func copyToArchive(ctx context.Context, f dest.File, archive *connect.Place) (string, error) {
	folder, name := path.Split(archive.Path + f.Path)
	stem, extension := name, ""
	if dot := strings.IndexByte(name[1:], '.') + 1; dot > 0 {
		stem, extension = name[:dot], name[dot:]
	}
	stamped := stem + f.ModTime.UTC().Format("_20060102T150405Z")
	// Once a name is taken, no write to it can succeed, so any that is unfinished is rubbish.
	tidy := func(err error) error {
		if disk, ok := store.Driver(archive.Store).(*local.Store); ok && err == nil {
			return disk.DiscardPartial(ctx, folder+name)
		}
		return err
	}
	for attempt := 1; ; attempt++ {
		taken, err := archive.Store.Stat(ctx, folder+name)
		if errors.Is(err, store.ErrNotFound) {
			_, err = store.Transfer(ctx, f.Source, f.Object, archive.Store, folder+name, store.TransferOptions{IfAbsent: true})
			if !errors.Is(err, store.ErrExists) {
				return folder + name, tidy(err)
			}
			taken, err = archive.Store.Stat(ctx, folder+name) // another run may have put this very file there
		}
		if err == nil {
			same, err := sameContent(ctx, f.Source, f.Object, archive.Store, taken)
			if err = tidy(err); same || err != nil {
				return folder + name, err
			}
		} else if !errors.Is(err, store.ErrNotFound) {
			return "", err
		}
		if name = stamped + extension; attempt > 1 {
			name = fmt.Sprintf("%s_%d%s", stamped, attempt, extension)
		}
	}
}

func sameContent(ctx context.Context, a store.Store, inA store.Object, b store.Store, inB store.Object) (bool, error) {
	likeness, err := files.CompareContents(ctx, files.Side{Store: a, Object: inA}, files.Side{Store: b, Object: inB})
	return likeness == files.Same, err
}
