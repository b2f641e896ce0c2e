package format

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/remedy"
)

const tarBlock = 512

// isTar looks for the POSIX or GNU magic of a tar header. The oldest archives and
// empty ones have none, so the name counts too.
func isTar(body *bufio.Reader, name string) bool {
	const at = 257
	head, _ := body.Peek(tarBlock) // an error comes again with the next read
	magic := string(head[min(at, len(head)):min(at+8, len(head))])
	if magic == "ustar\x0000" || magic == "ustar  \x00" {
		return true
	}
	stem, extension := cutExtension(withoutWrappers(name))
	return stem != "" && extension == "tar" && (len(head) == 0 || bytes.IndexByte(head, 0) >= 0)
}

// tarStream lists the members of a tar archive as they pass.
type tarStream struct {
	file    *Reader
	body    *bufio.Reader
	members *tar.Reader
	// zeros counts the zero bytes that the last reads ended with.
	zeros int
	// content counts the bytes of all members.
	content int64
	seen    map[xxh3.Uint128]bool
}

func (r *Reader) tarMembers(body *bufio.Reader) memberList {
	t := &tarStream{file: r, body: body, seen: map[xxh3.Uint128]bool{}}
	t.members = tar.NewReader(t)
	return t.next
}

func (t *tarStream) Read(p []byte) (int, error) {
	if t.file.ranges != nil && t.file.stored.count > maxGlance {
		return 0, ErrTooFar
	}
	n, err := t.body.Read(p)
	last := p[max(n-tarBlock, 0):n]
	if zeros := len(last) - len(bytes.TrimRight(last, "\x00")); zeros == n {
		t.zeros += n
	} else {
		t.zeros = zeros
	}
	return n, err
}

func (t *tarStream) next() (*archiveMember, error) {
	header, err := t.header()
	if err != nil {
		return nil, err
	}
	name := strings.TrimPrefix(header.Name, "./")
	if flag := header.Typeflag; flag == tar.TypeDir || flag == tar.TypeXGlobalHeader || flag == 'V' { // the last is GNU's label
		name += "/" // which makes it clutter
	}
	return &archiveMember{
		name: name, size: uint64(header.Size), isLink: header.Typeflag == tar.TypeSymlink,
		open: func(*closers) (io.Reader, error) { return t.open(header, name) },
	}, nil
}

func (t *tarStream) open(header *tar.Header, name string) (io.Reader, error) {
	key := xxh3.HashString128(name)
	switch {
	case t.seen[key]:
		return nil, errors.New("the archive holds two versions of it, and loading both would double its rows; pack the archive again")
	case header.Typeflag == tar.TypeLink:
		return nil, remedy.Errorf("it is a hard link to %q; pack the archive with --hard-dereference, or leave it out with %v", header.Linkname, remedy.Option("member"))
	case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeCont && header.Typeflag != tar.TypeGNUSparse:
		return nil, remedy.Errorf("it is not a plain file; leave it out with %v", remedy.Option("member"))
	}
	t.seen[key] = true
	return &tarContent{t: t}, nil
}

// header returns io.EOF only at the mark that ends an archive, which the library
// does not insist on. Another archive may follow, as after cat.
func (t *tarStream) header() (*tar.Header, error) {
	for {
		if _, err := io.Copy(io.Discard, &tarContent{t: t}); err != nil {
			return nil, err
		}
		t.zeros = 0
		header, err := t.members.Next()
		switch {
		case err == nil || errors.Is(err, tar.ErrInsecurePath): // nothing is written to that path
			return header, nil
		case !eof.Reached(err):
			return nil, damaged(tarred, err)
		case t.zeros < tarBlock:
			return nil, damaged(tarred, errors.New("its end mark is missing"))
		}
		if err := t.skipPadding(); err != nil {
			return nil, err
		}
		t.members = tar.NewReader(t)
	}
}

func (t *tarStream) skipPadding() error {
	for {
		c, err := t.body.ReadByte()
		if err != nil {
			return err
		}
		if c != 0 {
			return t.body.UnreadByte()
		}
	}
}

// tarContent is the current member. It is held to the ratio limit, since a sparse
// one has more bytes than the archive.
type tarContent struct {
	t   *tarStream
	err error
}

func (c *tarContent) Read(p []byte) (n int, err error) {
	if c.err != nil {
		return 0, c.err
	}
	n, c.err = c.t.members.Read(p)
	if c.t.content += int64(n); tooExpanded(c.t.content, c.t.file.stored.count) {
		c.err = errExpands
	} else if c.err != nil && !eof.Reached(c.err) {
		c.err = damaged(tarred, c.err)
	}
	return n, c.err
}
