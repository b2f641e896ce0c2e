package datafile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest/parquetfile"
)

const (
	// NamePrefix begins the names of the data files that sluice writes.
	NamePrefix = "sluice-"
	// MaxPartitions bounds the partitions, and so the files, of one commit.
	MaxPartitions = 100_000

	// groupBytes is the size of a row group before it is encoded.
	groupBytes = 16 << 20
	// A row group is encoded in runs of this size, or of this many batches.
	runBytes, runBatches = 4 << 20, 128
	// maxOpenFiles bounds the files that are begun before the rest of their rows have come.
	maxOpenFiles = 16
	maxUploads   = 8
)

// ErrTooManyPartitions means that the rows of one commit exceed [MaxPartitions].
var ErrTooManyPartitions = fmt.Errorf("the rows fall into more than %d partitions, each of which needs a file; partition by something coarser", MaxPartitions)

// A Target stores files.
type Target interface {
	Put(ctx context.Context, location string, content *io.SectionReader) error
}

// A File is a data file that has been stored.
type File struct {
	iceberg.DataFile
	Fields []Field
}

// A Writer gathers rows into few large files for each partition. It encodes in
// the background, but only one goroutine may call it. It must be discarded.
type Writer struct {
	target   Target
	folder   string
	fileSize int64

	router     router
	spool      Spool
	partitions map[string]*partition
	// layout is that of the rows which were last kept.
	layout    Layout
	openFiles int
	// err says that rows were lost, so that no later Flush can succeed.
	err error

	ctx               context.Context
	cancel            context.CancelFunc
	encoding, uploads errgroup.Group

	mu    sync.Mutex
	files []File
}

type partition struct {
	values map[int]any
	begun  bool
	// The rest belongs to the goroutine that encodes.
	file   *parquetfile.Writer
	layout Layout
}

// NewWriter returns a writer of files of about fileSize bytes in a folder.
func NewWriter(ctx context.Context, target Target, folder string, fileSize int64) *Writer {
	w := &Writer{target: target, folder: folder, fileSize: fileSize, partitions: map[string]*partition{}}
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	w.encoding.SetLimit(1)
	w.uploads.SetLimit(maxUploads)
	return w
}

// Add copies rows that have a layout's columns: only some, unless those are nil.
func (w *Writer) Add(layout Layout, rows Rows, only []int) error {
	if err := w.router.use(layout); err != nil || rows.Len == 0 || only != nil && len(only) == 0 {
		return err
	}
	fields := Fields(layout.Columns)
	for _, s := range w.router.split(rows, only) {
		if w.partitions[s.name] == nil {
			if len(w.partitions) >= MaxPartitions {
				return ErrTooManyPartitions
			}
			w.partitions[s.name] = &partition{values: s.values}
		}
		if err := w.spool.Add(s.name, fields, rows, s.rows); err != nil {
			return err
		}
		s.rows = nil
	}
	return nil
}

// Partitions counts those that have had rows.
func (w *Writer) Partitions() int { return len(w.partitions) }

// Spilled counts the bytes that have moved to disk since the writer was last empty.
func (w *Writer) Spilled() int64 { return w.spool.end }

// Undo drops the rows that were added since the last [Writer.Keep].
func (w *Writer) Undo() {
	w.spool.Undo()
	w.forgetIdle()
}

func (w *Writer) forgetIdle() {
	for name, p := range w.partitions {
		if q := w.spool.queues[name]; !p.begun && (q == nil || len(q.pieces) == 0) {
			delete(w.partitions, name)
			delete(w.spool.queues, name)
		}
	}
}

// Keep makes the rows stay, and files from now on have this layout. It starts
// encoding those that fill a row group.
func (w *Writer) Keep(ctx context.Context, layout Layout) {
	defer context.AfterFunc(ctx, w.cancel)()
	w.spool.Keep()
	w.layout = layout
	for name, q := range w.spool.queues {
		p := w.partitions[name]
		if q.keptBytes < groupBytes || !p.begun && w.openFiles == maxOpenFiles {
			continue
		}
		if !p.begun {
			p.begun, w.openFiles = true, w.openFiles+1
		}
		pieces := w.spool.take(name)
		w.encoding.Go(func() error { return w.encode(p, layout, pieces) })
	}
}

// Flush stores all the rows that were kept, and returns the files made since the last call.
func (w *Writer) Flush(ctx context.Context) ([]File, error) {
	defer context.AfterFunc(ctx, w.cancel)()
	if err := cmp.Or(w.err, w.encoding.Wait()); err != nil {
		return nil, err
	}
	var ending errgroup.Group
	ending.SetLimit(maxUploads)
	for name, p := range w.partitions {
		pieces := w.spool.take(name)
		p.begun = false
		ending.Go(func() error {
			if err := w.encode(p, w.layout, pieces); err != nil {
				return err
			}
			return w.endFile(p)
		})
	}
	if w.err = cmp.Or(ending.Wait(), w.uploads.Wait()); w.err != nil {
		return nil, w.err
	}
	if w.forgetIdle(); len(w.spool.queues) == 0 {
		w.spool.Discard()
	}
	files := w.files
	w.files, w.openFiles = nil, 0
	return files, nil
}

// encode adds pieces to a partition's file, as one row group or a few.
func (w *Writer) encode(p *partition, layout Layout, pieces []*piece) (err error) {
	if !slices.Equal(Fields(p.layout.Columns), Fields(layout.Columns)) {
		err = w.endFile(p)
	}
	p.layout = layout
	var d decoder
	var run []Rows
	var left, inRun, inGroup int
	for _, piece := range pieces {
		left += piece.size
	}
	write := func() error {
		if err := w.ctx.Err(); err != nil || len(run) == 0 {
			return err
		}
		if p.file == nil {
			p.file = parquetfile.NewWriter(Fields(layout.Columns))
		}
		err := p.file.Write(run...)
		run, inRun = run[:0], 0
		d.reuse()
		return err
	}
	limit := int(min(groupBytes, w.fileSize))
	for i := 0; i < len(pieces) && err == nil; i++ {
		piece := pieces[i]
		err = d.each(piece, func(rows Rows) error {
			rows, err := Adapt(rows, piece.fields, layout.Columns)
			if run = append(run, rows); err != nil || len(run) < runBatches {
				return err
			}
			return write()
		})
		pieces[i], left, inRun, inGroup = nil, left-piece.size, inRun+piece.size, inGroup+piece.size
		endsGroup := left == 0 || inGroup >= limit && left >= limit/2
		if err == nil && (endsGroup || inRun >= runBytes) {
			err = write()
		}
		if err == nil && endsGroup {
			inGroup, err = 0, w.endGroup(p)
		}
	}
	return err
}

// endGroup also ends the file if another such row group would make it too large.
func (w *Writer) endGroup(p *partition) error {
	before := p.file.Size()
	if err := p.file.EndGroup(); err != nil || 2*p.file.Size()-before <= w.fileSize {
		return err
	}
	return w.endFile(p)
}

func (w *Writer) endFile(p *partition) error {
	file, layout := p.file, p.layout
	if p.file = nil; file == nil {
		return nil
	}
	location, fields := newLocation(w.folder), Fields(layout.Columns)
	var described iceberg.DataFile
	err := file.Close()
	if err == nil {
		described, err = Describe(file, layout, location, p.values)
	}
	if err != nil {
		file.Discard()
		return err
	}
	w.uploads.Go(func() error {
		defer file.Discard()
		if err := w.target.Put(w.ctx, location, file.Content()); err != nil {
			return err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.files = append(w.files, File{described, fields})
		return nil
	})
	return nil
}

func newLocation(folder string) string {
	return folder + "/" + NamePrefix + uuid.NewString() + ".parquet"
}

// Discard stops the writer. It returns the files that were stored but never returned.
func (w *Writer) Discard() []File {
	w.cancel()
	_, _ = w.encoding.Wait(), w.uploads.Wait() // they fail, having been cancelled
	for _, p := range w.partitions {
		if p.file != nil {
			p.file.Discard()
		}
	}
	w.spool.Discard()
	return w.files
}
