package format

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"path"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
)

// An archive reads the members of a zip file one after another.
type archive struct {
	file *Reader
	name string
	// members are those that have yet to be read to their end.
	members []*zip.File
	// single says that the archive has one member with data, which its name may describe.
	single  bool
	current decoder
	held    closers
	// hasData says that some member has been read as a table.
	hasData, hasPapers bool
}

func (r *Reader) openArchive(z *zip.Reader, name string, held *closers) *archive {
	a := &archive{file: r, name: name}
	for _, member := range z.File {
		switch {
		case isClutter(member.Name):
		case isPaper(member.Name):
			a.passOver(member)
		default:
			a.members = append(a.members, member)
		}
	}
	a.single = len(a.members) == 1
	held.add(a.held.run)
	return a
}

func (a *archive) passOver(member *zip.File) {
	a.hasPapers = true
	a.file.note("passed over %q in an archive, since it is not a table", path.Base(member.Name))
}

func (a *archive) fill(b *column.Batch) error {
	for ; len(a.members) > 0; a.members = a.members[1:] {
		member := a.members[0]
		var err error
		if a.current == nil {
			a.current, err = a.open(member)
		}
		if err == nil {
			b.Member = member.Name
			err = a.current.fill(b)
		}
		switch {
		case err == nil:
			for _, bad := range b.Bad {
				bad.Member = member.Name
			}
			return nil
		case eof.Reached(err):
			a.hasData = true
		case errors.Is(err, errUnknownFormat) && mayBePaper(member):
			a.passOver(member)
		default:
			return fmt.Errorf("member %q: %w", member.Name, err)
		}
		a.held.run()
		a.current = nil
	}
	if a.hasPapers && !a.hasData {
		return errors.New("the archive holds documents but no table; leave it out, or unpack it and pass --format")
	}
	return io.EOF
}

func (a *archive) open(member *zip.File) (decoder, error) {
	body, err := a.file.openMember(member, &a.held)
	if err != nil {
		return nil, err
	}
	plain, isZip, err := a.file.unpack(body, member.Name, &a.held)
	if err != nil {
		return nil, err
	}
	if !isZip {
		name := member.Name
		if a.file.kindOf(name) == "" && a.single {
			name = a.name // as with orders.csv.zip, made from a pipe
		}
		return a.file.openPlain(plain, name, &a.held)
	}
	z, content, err := a.file.openZip(plain, &a.held)
	if err != nil {
		return nil, err
	}
	if !isWorkbook(z) {
		return nil, errors.New("it is an archive inside an archive; unpack the outer one first")
	}
	return a.file.openWorkbook(z, content, &a.held)
}

func (r *Reader) openMember(member *zip.File, held *closers) (io.Reader, error) {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return nil, errors.New("it has a password; unpack the archive first")
	}
	// The zip reader holds a member to the size that it declares.
	if tooExpanded(int64(min(member.UncompressedSize64, math.MaxInt64)), r.stored.count) {
		return nil, errExpands
	}
	body, err := member.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("it is packed by zip method %d, which sluice cannot read; unpack the archive first", member.Method)
	}
	if err != nil {
		return nil, damaged(zipped, err)
	}
	held.add(func() { body.Close() })
	return &expansion{Reader: body, how: zipped, file: r, unread: func() int { return 0 }}, nil
}

func (r *Reader) openZip(body io.Reader, held *closers) (*zip.Reader, *io.SectionReader, error) {
	content, err := r.spool(body, held)
	if err != nil {
		return nil, nil, err
	}
	z, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, nil, damaged(zipped, err)
	}
	z.RegisterDecompressor(zip.Deflate, flate.NewReader)
	z.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	return z, content, nil
}
