package format

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestBytesThatAreNotTextAreNamed(t *testing.T) {
	noise := make([]byte, 300)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	const xls = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00"
	examples := []example{
		{name: "xls", file: "a.xls", body: xls, fails: "save it as xlsx"},
		{name: "xls in a zip", file: "a.zip", body: zipOf("a.xls", xls), fails: "save it as xlsx"},
		{name: "xls with an encoding", body: xls, opts: Options{Encoding: "windows-1252"}, fails: "save it as xlsx"},
		{name: "unknown", body: string(noise), fails: "binary data"},
		{name: "unknown as JSON", file: "a.json", body: string(noise), fails: "binary data"},
		{name: "Parquet", body: parquetOf(t, simpleSchema, `[{"k":7}]`), fails: "--format parquet"},
		{name: "Avro", body: avroOf(t, `"long"`, nil, int64(7)), fails: "--format avro"},
		{name: "ORC as Parquet", file: "a.parquet", body: "ORC" + string(noise), fails: "an ORC file"},
		{name: "a signature beside its file", file: "a.csv.asc", body: "-----BEGIN PGP SIGNATURE-----\n\niQEz\n", fails: "detached OpenPGP signature"},
		{name: "text with many controls", file: "a.log", body: "\x04\x05\x06\x07\x08" + strings.Repeat("é", 600), want: "line text\n\x04\x05\x06\x07\x08" + strings.Repeat("é", 600)},
		{name: "a header like a magic", body: "ORCID,PARE\nx,y\n", want: "ORCID text|PARE text\nx|y"},
		{name: "another character set", body: "name\nZo\xeb\n", fails: "--encoding"},
		{name: "a pound sign first", body: "\xa3,n\n1,2\n", opts: Options{Encoding: "windows-1252", Header: true}, want: "£ integer|n integer\n1|2"},
	}
	for _, b := range otherBinaries {
		examples = append(examples, example{name: b.what, body: b.magic + string(noise), fails: b.what})
	}
	check(t, "a.csv", examples)
	if _, err := table("a.log", []byte("\x1b[31mcaf\xe9\x1b[0m\a\n"), nil); err == nil || !strings.Contains(err.Error(), "--encoding") {
		t.Errorf("a coloured log: got %v", err)
	}
}
