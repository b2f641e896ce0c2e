package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/remedy"
)

var errUnknownFormat = remedy.Errorf("neither its name nor its first lines say what format it has; pass %v with %s", remedy.Option("format"), formatNames)

var errNestedArchive = errors.New("it is an archive inside an archive; unpack the outer one first")

// openFile returns the decoder for a stored file, or for a member of an archive.
func (r *Reader) openFile(body io.Reader, name string, in *archive, held *closers) (decoder, error) {
	u, err := r.unpack(body, name, held)
	if err != nil {
		return nil, err
	}
	whole := &wholeFile{unpacked: u, file: r}
	if whole.decoder, err = r.openUnpacked(u.plain, name, in, held); err != nil {
		return nil, whole.cause(err)
	}
	if a, ok := whole.decoder.(*archive); ok {
		r.archive = a
	}
	return whole, nil
}

// A wholeFile sees to it that every check of a file's wrappers is made, wherever its decoder stops.
type wholeFile struct {
	unpacked
	file    *Reader
	decoder decoder
}

func (w *wholeFile) fill(b *column.Batch) error {
	err := w.decoder.fill(b)
	switch {
	case err == nil:
		return nil
	case !eof.Reached(err):
		return w.cause(err)
	case w.file.ranges == nil:
		if _, err := w.plain.WriteTo(io.Discard); err != nil {
			return err
		}
	}
	return io.EOF
}

// cause blames a message that has been tampered with, rather than the noise that it decrypts to.
func (w *wholeFile) cause(err error) error {
	if w.message == nil || w.file.ranges != nil {
		return err
	}
	if _, broken := io.Copy(io.Discard, w.message); broken != nil {
		return broken
	}
	return err
}

func (r *Reader) openUnpacked(plain *bufio.Reader, name string, in *archive, held *closers) (decoder, error) {
	isZip := compressionOf(plain) == zipped
	if !isZip && isTar(plain, name) {
		if in != nil {
			return nil, errNestedArchive
		}
		return r.openArchive(r.tarMembers(plain), "", held), nil
	}
	if !isZip {
		if in != nil && in.alias != "" && r.kindOf(name) == "" {
			name = in.alias // as with orders.csv.zip, made from a pipe
		}
		return r.openPlain(plain, name, held)
	}
	z, content, err := r.openZip(plain, held)
	switch {
	case err != nil:
		return nil, err
	case isWorkbook(z):
		if err := r.checkSigned(); err != nil {
			return nil, err
		}
		r.hasContent = true
		return r.openWorkbook(z, content, held)
	case in != nil:
		return nil, errNestedArchive
	case !holdsOneTable(z):
		name = ""
	}
	return r.openArchive(r.zipMembers(z), name, held), nil
}

func (r *Reader) checkSigned() error {
	if r.Keys.RequireSignature() && !r.signed {
		return remedy.Errorf("it is not signed by the key of %v; have its sender sign it, or pass their key", remedy.Option(pgp.Signer))
	}
	return nil
}

// headSize is how much of a file is looked at to tell what it is.
const headSize = 16 << 10

// openPlain returns the decoder for bytes that need no more unpacking.
func (r *Reader) openPlain(body *bufio.Reader, name string, held *closers) (decoder, error) {
	if err := r.checkSigned(); err != nil {
		return nil, err
	}
	head, _ := body.Peek(headSize) // an error comes again with the next read
	// These bytes also make up byte-order marks, and white space in UTF-16.
	r.hasContent = r.hasContent || slices.ContainsFunc(head, func(c byte) bool { return strings.IndexByte(" \t\r\n\x00\xef\xbb\xbf\xfe\xff", c) < 0 })
	k := r.kindOf(name)
	switch {
	case k == parquetKind && !isOtherBinary(head), k == "" && bytes.HasPrefix(head, []byte("PAR1")):
		return r.openParquet(body, held)
	case k == avroKind && !isOtherBinary(head), k == "" && bytes.HasPrefix(head, []byte(avroMagic)):
		return r.openAvro(body, held)
	}
	if err := r.checkIsText(head); err != nil {
		return nil, err
	}
	switch k {
	case xlsxKind:
		return nil, remedy.Errorf("it is not an xlsx workbook, or it is cut short; save it again as xlsx, or pass the right %v", remedy.Option("format"))
	case jsonKind, cloudTrailKind:
		return newJSON(r.openText(body, held), k, name), nil
	case fixedKind:
		return &fixed{text: r.openText(body, held)}, nil
	case linesKind:
		if r.linePattern != nil {
			return newPatternLines(r.openText(body, held)), nil
		}
		if fits := r.logFormatOf(head); fits != "" {
			r.note("loaded a log as plain lines; for typed columns, pass %v", remedy.Set("format", string(fits)))
		}
		return &lines{r.openText(body, held)}, nil
	case w3cKind, albKind, s3AccessKind, vpcFlowKind, combinedKind:
		return newLogRows(r.openText(body, held), k), nil
	case "":
		if fits := r.logFormatOf(head); fits != "" && !r.describesTable() {
			return nil, remedy.Errorf("its name does not say what format it has, but its lines are a log's; pass %v", remedy.Set("format", string(fits)))
		}
	}
	return &delimited{text: r.openText(body, held), kind: k}, nil
}

// describesTable reports whether the user has said how to read a file as a delimited table.
func (o *Options) describesTable() bool {
	return o.Delimiter+o.HeaderLine+o.Comment != "" || o.Skip > 0 || o.Header || o.NoHeader || len(o.Columns) > 0
}
