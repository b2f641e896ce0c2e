package format

import (
	"path"
	"strings"
)

// A kind is a file format.
type kind string

const (
	csvKind        kind = "csv"
	tsvKind        kind = "tsv"
	fixedKind      kind = "fixed"
	jsonKind       kind = "json"
	parquetKind    kind = "parquet"
	avroKind       kind = "avro"
	xlsxKind       kind = "xlsx"
	linesKind      kind = "lines"
	cloudTrailKind kind = "cloudtrail"
	w3cKind        kind = "w3c"
	albKind        kind = "alb"
	s3AccessKind   kind = "s3-access"
	vpcFlowKind    kind = "vpc-flow"
	combinedKind   kind = "combined"
)

const formatNames = "csv, tsv, fixed, json, parquet, avro, xlsx, lines, cloudtrail, w3c, alb, s3-access, vpc-flow or combined"

// kindNamed returns the kind that a format's name stands for.
func kindNamed(name string) kind {
	switch k := kind(strings.ToLower(name)); k {
	case cloudTrailKind, w3cKind, albKind, s3AccessKind, vpcFlowKind, combinedKind:
		return k
	}
	return kindOfExtension(name)
}

func kindOfExtension(extension string) kind {
	switch strings.ToLower(extension) {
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
	case "avro":
		return avroKind
	case "xlsx", "xlsm", "xls": // the last, so that its error says what to do
		return xlsxKind
	case "lines", "log":
		return linesKind
	}
	return ""
}

// hasLines reports whether files of this kind are lines or rows, of which the last may be a trailer.
func (k kind) hasLines() bool {
	return k != jsonKind && k != cloudTrailKind && k != parquetKind && k != avroKind
}

// cutExtension splits off a name's last extension, in lower case and without its dot.
func cutExtension(name string) (stem, extension string) {
	extension = path.Ext(name)
	return strings.TrimSuffix(name, extension), strings.ToLower(strings.TrimPrefix(extension, "."))
}

func isPGPExtension(extension string) bool {
	return extension == "pgp" || extension == "gpg" || extension == "asc"
}

// withoutWrappers returns a name without the extensions of compression and
// encryption, or the number or date that ends a rotated log such as app.log.1.
func withoutWrappers(name string) string {
	for {
		stem, extension := cutExtension(name)
		switch {
		case extension == "tgz" || extension == "tbz2" || extension == "tzst":
			return stem + ".tar"
		case extension == "" || compressionNamed(extension) == "" && !isPGPExtension(extension) && strings.Trim(extension, "0123456789-_") != "":
			return name
		}
		name = stem
	}
}

// kindOf returns the format of the file with this name, or "" if nothing says.
func (s *settings) kindOf(name string) kind {
	if s.kind != "" {
		return s.kind
	}
	_, extension := cutExtension(withoutWrappers(name))
	if k := kindOfExtension(extension); k != "" && k != linesKind || s.Records == "" {
		return k
	}
	return jsonKind
}
