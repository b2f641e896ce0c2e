package format

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
)

// An archive reads the members of a zip file one after another.
type archive struct {
	file    *Reader
	name    string
	members []*zip.File
	current decoder
	held    closers
}

func (a *archive) fill(b *column.Batch) error {
	for ; len(a.members) > 0; a.members = a.members[1:] {
		member := a.members[0]
		if isClutter(member.Name) {
			continue
		}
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
			a.held.run()
			a.current = nil
		default:
			return fmt.Errorf("member %q: %w", member.Name, err)
		}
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
		if a.file.kindOf(name) == "" && len(a.members) == 1 {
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

// isClutter reports whether a member is a folder or what a file manager left.
func isClutter(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || base == ".DS_Store" || base == "Thumbs.db"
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
