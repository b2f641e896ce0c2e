package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"example.com/sluice/internal/column"
)

// parquetRows reads a Parquet file, whose columns come with their types.
//
// The library decodes pages, and this puts rows together. The library's own way
// to do that, through Arrow, refuses valid files, and panics in goroutines that
// nobody else can recover.
type parquetRows struct {
	file   *file.Reader
	fields []typedField
	nodes  []*parquetNode
	leaves []*parquetLeaf
	// group is the next row group, and left counts the rows that remain of the one before.
	group      int
	left, rows int64
	batchSize  int
	started    bool
}

func (r *Reader) openParquet(body io.Reader, held *closers) (d decoder, err error) {
	content, err := r.spool(body, held)
	if err != nil {
		return nil, err
	}
	defer explainParquet(&err)
	footer, err := readParquetFooter(content)
	if err != nil {
		return nil, err
	}
	if err := r.checkParquet(footer, content.Size()); err != nil {
		return nil, err
	}
	properties := parquet.NewReaderProperties(arrowMemory{})
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxBlock, maxBlock
	// Otherwise each column of a row group is read into memory whole.
	properties.BufferedStreamEnabled = content.Size() >= spoolInMemory
	p := &parquetRows{batchSize: min(column.MaxRows, maxCells/max(footer.Schema.NumColumns(), 1))}
	if p.file, err = file.NewParquetReader(content, file.WithReadProps(properties), file.WithMetadata(footer)); err != nil {
		return nil, err
	}
	held.add(func() {
		p.closeGroup()
		for _, leaf := range p.leaves {
			leaf.release()
		}
	})
	var names nameSet
	for i, root := 0, footer.Schema.Root(); i < root.NumFields(); i++ {
		node := p.node(root.Field(i), parquetLevels{})
		declared := column.Type{Kind: column.JSON}
		if node.shape == leafShape {
			declared = node.leaves[0].of.declared()
		}
		p.nodes, p.fields = append(p.nodes, node), append(p.fields, newTypedField(&names, i, root.Field(i).Name(), declared))
	}
	return p, nil
}

// A refusal is the true cause for which a file that may well be valid is not read.
type refusal string

func (r refusal) Error() string { return string(r) }

const errParquetEncrypted refusal = "it uses Parquet's own encryption, which sluice does not read; have it written without, or sent with OpenPGP"

// checkParquet refuses what the footer shows cannot be read, or is too much to.
func (r *Reader) checkParquet(footer *metadata.FileMetaData, size int64) error {
	if footer.Schema.NumColumns() > maxColumns {
		return errTooManyColumns
	}
	var rows int64
	for _, group := range footer.RowGroups {
		if r.expanded += max(group.TotalByteSize, 0); tooExpanded(r.expanded, r.stored.count) {
			return errExpands
		}
		if rows += group.NumRows; group.NumRows < 0 {
			return errors.New("a row group has fewer than no rows")
		}
		for _, chunk := range group.Columns {
			switch {
			case chunk.CryptoMetadata != nil:
				return errParquetEncrypted
			case chunk.GetFilePath() != "" && size <= int64(footer.Size()+len("PAR1sizePAR1")): // nothing but a footer
				return refusal("it only describes other Parquet files, as _metadata does; leave it out of the selection")
			case chunk.MetaData == nil || chunk.MetaData.TotalCompressedSize > size:
				return errors.New("a column is larger than the file")
			case compress.Compression(chunk.MetaData.Codec) == compress.Codecs.Lzo:
				return refusal("it is compressed with LZO, which sluice does not read; have it written with Snappy or zstd")
			}
		}
	}
	if footer.NumRows != rows && footer.NumRows != 0 { // some writers leave it at zero
		return fmt.Errorf("it has %d of its %d rows", rows, footer.NumRows)
	}
	return nil
}

// explainParquet rewords the library's errors. It reports some damage by panicking.
func explainParquet(err *error) {
	if cause := recover(); cause != nil {
		if *err, _ = cause.(error); *err == nil {
			*err = fmt.Errorf("%v", cause)
		}
	}
	*err = damagedUnlessRefused(parquetKind, *err)
}

func damagedUnlessRefused(k kind, err error) error {
	if _, refused := errors.AsType[refusal](err); err == nil || refused {
		return err
	}
	return damaged(k, err)
}

func (p *parquetRows) fill(b *column.Batch) error {
	if err := p.read(b); err != nil {
		return err
	}
	if b.Rows() == 0 && p.started {
		return io.EOF
	}
	p.started = true
	return nil
}

func (p *parquetRows) read(b *column.Batch) (err error) {
	defer explainParquet(&err)
	for p.left == 0 && p.group < p.file.NumRowGroups() && len(p.leaves) > 0 {
		if err := p.openGroup(); err != nil {
			return err
		}
	}
	rows := int(min(p.left, int64(p.batchSize)))
	if rows == 0 && p.started {
		return nil
	}
	for i, field := range p.fields {
		if err := p.nodes[i].fill(b, field.addTo(b), rows); err != nil {
			return fmt.Errorf("column %q: %w", field.name, err)
		}
	}
	for range rows {
		p.rows++
		b.Lines = append(b.Lines, p.rows)
	}
	if p.left -= int64(rows); p.left > 0 || rows == 0 {
		return nil
	}
	for _, leaf := range p.leaves {
		if leaf.at < leaf.end || leaf.chunk.HasNext() {
			return errors.New("a column has more rows than its row group")
		}
	}
	return nil
}

func (p *parquetRows) openGroup() (err error) {
	p.closeGroup()
	group := p.file.RowGroup(p.group)
	if p.group, p.left = p.group+1, group.NumRows(); p.left == 0 {
		return nil
	}
	for i, leaf := range p.leaves {
		if leaf.chunk, err = group.Column(i); err != nil {
			return err
		}
		leaf.at, leaf.end = 0, 0
		leaf.size = max(leaf.size, int(min(p.left, int64(p.batchSize))), min(64*int(leaf.levels.repetition), p.batchSize))
	}
	return nil
}

func (p *parquetRows) closeGroup() {
	for _, leaf := range p.leaves {
		if leaf.chunk != nil {
			leaf.chunk.Close()
			leaf.chunk = nil
		}
	}
}
