package service

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/scan"
)

const (
	// keySamples files must all lack a key before it is taken for a mistake, and not they for bad files.
	keySamples = 10
	// keyPatience is how long saving waits for a source. One that is away does not keep a transfer from being saved.
	keyPatience = 5 * time.Second
	keysAtOnce  = 16
)

func hasKey(e engine.Entity) bool { return len(e.Key) > 0 }

// checkKeys refuses a new or changed entry whose key names a column that its files lack.
// The transfer is ready to be opened, and earlier has the entries that it had before.
func (s *Service) checkKeys(ctx context.Context, t engine.Transfer, earlier []engine.Entity) error {
	ctx, cancel := context.WithTimeout(ctx, keyPatience)
	defer cancel()
	return firstError(len(t.TransferEntity), func(i int) error {
		e := t.TransferEntity[i]
		if !hasKey(e) || slices.ContainsFunc(earlier, func(before engine.Entity) bool { return reflect.DeepEqual(before, e) }) {
			return nil
		}
		return invalid.Under(fmt.Sprintf("transferEntity[%d]", i), s.checkEntryKey(ctx, t, e))
	})
}

// firstError makes n checks side by side, and returns the error of the first in order that fails.
func firstError(n int, check func(i int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(keysAtOnce)
	for i := range n {
		group.Go(func() error { errs[i] = check(i); return nil })
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}

// checkEntryKey returns nil whenever it cannot tell, since a run will.
func (s *Service) checkEntryKey(ctx context.Context, t engine.Transfer, e engine.Entity) (mistake error) {
	t.TransferEntity = []engine.Entity{e}
	run, err := engine.OpenDraft(ctx, t, s.engineOptions(true))
	if err != nil {
		return nil
	}
	defer run.Close()
	files, _ := run.FirstFiles(ctx, keySamples)
	for _, file := range slices.Backward(files) {
		sample := scan.TableSample(ctx, run.Specimen(e, file), e.Loading, 0)
		var columns []string
		for _, c := range sample.Columns {
			columns = append(columns, c.Name)
		}
		missing := slices.IndexFunc(e.Key, func(key string) bool {
			return !slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, key) })
		})
		if missing < 0 || !sample.Names("key") {
			return nil
		}
		mistake = invalid.Fieldf("key", "the files have no column %q; %s has %.500s", e.Key[missing], run.Source().Below(file.Key), strings.Join(columns, ", "))
	}
	return mistake
}
