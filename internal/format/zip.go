package format

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// zipMembers lists the members of a zip file.
func (r *Reader) zipMembers(z *zip.Reader) memberList {
	rest := z.File
	return func() (*archiveMember, error) {
		if len(rest) == 0 {
			return nil, io.EOF
		}
		member := rest[0]
		rest = rest[1:]
		return &archiveMember{
			name: member.Name, size: member.UncompressedSize64,
			open: func(held *closers) (io.Reader, error) { return r.openMember(member, held) },
		}, nil
	}
}

// holdsOneTable reports whether an archive has one member with data, which its own name may describe.
func holdsOneTable(z *zip.Reader) bool {
	tables := 0
	for _, member := range z.File {
		if !isSystemFile(member.Name) && !isDocument(member.Name) {
			tables++
		}
	}
	return tables == 1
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
