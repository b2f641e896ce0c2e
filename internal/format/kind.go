package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// A kind is a file format.
type kind string

const (
	csvKind     kind = "csv"
	tsvKind     kind = "tsv"
	fixedKind   kind = "fixed"
	jsonKind    kind = "json"
	parquetKind kind = "parquet"
	xlsxKind    kind = "xlsx"
	linesKind   kind = "lines"
)

const formatNames = "csv, tsv, fixed, json, parquet, xlsx or lines"

// kindNamed returns the kind that a format's name or an extension stands for.
func kindNamed(name string) kind {
	switch strings.ToLower(name) {
	case "csv", "psv":
		return csvKind
	case "tsv", "tab":
		return tsvKind
	case "fixed":
		return fixedKind
	case "json", "jsonl", "ndjson":
		return jsonKind
	case "parquet", "parq", "pq":
		return parquetKind
	case "xlsx", "xlsm", "xls": // the last, so that its error says what to do
		return xlsxKind
	case "lines", "log":
		return linesKind
	}
	return ""
}

// hasLines reports whether files of this kind are lines or rows, of which the last may be a trailer.
func (k kind) hasLines() bool { return k != jsonKind && k != parquetKind }

// cutExtension splits off a name's last extension, in lower case and without its dot.
func cutExtension(name string) (stem, extension string) {
	extension = path.Ext(name)
	return strings.TrimSuffix(name, extension), strings.ToLower(strings.TrimPrefix(extension, "."))
}

// kindOf returns the format of the file with this name, or "" if nothing says.
func (s *settings) kindOf(name string) kind {
	if s.kind != "" {
		return s.kind
	}
	for {
		stem, extension := cutExtension(name)
		// Rotated logs end in a number or a date, as app.log.1 does.
		if extension == "" || compressionNamed(extension) == "" && strings.Trim(extension, "0123456789-_") != "" {
			return kindNamed(extension)
		}
		name = stem
	}
}

var errUnknownFormat = fmt.Errorf("neither its name nor its first lines say what format it has; pass --format with %s", formatNames)

// openFile returns the decoder for a stored file, which may be an archive.
func (r *Reader) openFile(body io.Reader, name string, held *closers) (decoder, error) {
	plain, isZip, err := r.unpack(body, name, held)
	if err != nil {
		return nil, err
	}
	if !isZip {
		return r.openPlain(plain, name, held)
	}
	z, content, err := r.openZip(plain, held)
	if err != nil {
		return nil, err
	}
	if isWorkbook(z) {
		return r.openWorkbook(z, content, held)
	}
	return r.openArchive(z, name, held), nil
}

// openPlain returns the decoder for bytes that need no more unpacking.
func (r *Reader) openPlain(body *bufio.Reader, name string, held *closers) (decoder, error) {
	switch k := r.kindOf(name); k {
	case parquetKind:
		return r.openParquet(body, held)
	case xlsxKind:
		return nil, errors.New("it is not an xlsx workbook, or it is cut short or has a password; save it again as xlsx, or pass the right --format")
	case jsonKind:
		return newJSON(r.openText(body, held)), nil
	case fixedKind:
		return &fixed{text: r.openText(body, held)}, nil
	case linesKind:
		if r.linePattern != nil {
			return newPatternLines(r.openText(body, held)), nil
		}
		return &lines{r.openText(body, held)}, nil
	default:
		if head, _ := body.Peek(4); k == "" && string(head) == "PAR1" {
			return r.openParquet(body, held)
		}
		return &delimited{text: r.openText(body, held), kind: k}, nil
	}
}
