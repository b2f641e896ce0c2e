//go:build unix

package limits_test

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

func varint(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

// avro returns the start of a container file, up to the size of its first block.
func avro(schema, codec string, rows int) string {
	return "Obj\x01\x04\x16avro.schema" + varint(len(schema)) + schema + "\x14avro.codec" + varint(len(codec)) + codec + "\x00" + avroMarker + varint(rows)
}

const avroMarker = "0123456789abcdef"

func avroBlock(schema, codec string, rows int, block string) io.Reader {
	return text(avro(schema, codec, rows) + varint(len(block)) + block + avroMarker)
}

func parquetFooter(footer string) io.Reader {
	return text("PAR1" + footer + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + "PAR1")
}

func tarHeader(t *testing.T, header tar.Header) string {
	var out bytes.Buffer
	must(t, tar.NewWriter(&out).WriteHeader(&header))
	return out.String()
}

func TestContainersAndLogs(t *testing.T) {
	const tooDeep, tooWide, expands = "more than 200 levels", "more than 10000 columns", "more than 500 times its size"
	const recipient = "\xc1\x0c\x03\x00\x00\x00\x00\x00\x00\x00\x00\x63\x00\x00"
	for _, c := range []struct {
		name    string
		content io.Reader
		flags   string
		want    string
	}{
		{"beside.json", io.MultiReader(text(`{"a":`), repeat("[", 8*mib)), "--records r", tooDeep},
		{"record.json", io.MultiReader(text(`{"r":[{"a":"`), repeat("x", 64*mib)), "", "longer than 16 MiB"},
		{"fields.log", io.MultiReader(text("#Fields:"), repeat(" a", 4*mib), text("\n1\n")), "--format w3c", tooWide},
		{"headers.log", numbered("#Fields: a%d\n", 500_000), "--format w3c", tooWide},
		{"extras.log", io.MultiReader(text(`::1 - - [01/Jan/2026:00:00:00 +0000] "-" 200 1`), repeat(" a", 4*mib)), "--format combined", tooWide},
		{"zeros.tar.gz", io.MultiReader(text(gzipped(text(tarHeader(t, tar.Header{Name: "a.png", Size: 1 << 40})))), repeat(gzipped(repeat("\x00", 4*mib)), 2500)), "", expands},
		{"folders.tar.zst", repeat(zstdPacked(repeat(tarHeader(t, tar.Header{Name: "a/"}), 20)), 60_000), "", "more than 1000000 members"},
		{"block.avro", text(avro(`"long"`, "null", 1) + varint(1<<40)), "", "more than 64 MiB"},
		{"zeros.avro", avroBlock(`"long"`, "zstandard", 1, strings.Repeat(zstdPacked(repeat("\x00", 4*mib)), 2500)), "", "more than 64 MiB"},
		{"nulls.avro", avroBlock(`{"type":"array","items":"null"}`, "null", 1, varint(1<<50)), "", "more than 64 MiB"},
		{"itself.avro", avroBlock(`{"type":"record","name":"r","fields":[{"name":"a","type":"r"}]}`, "null", 1, ""), "", tooDeep},
		{"deep.parquet", parquetFooter("\x29\xfc\xa0\x8d\x06" + strings.Repeat("\x48\x01a\x15\x02\x00", 100_000) + "\x00"), "", tooDeep},
		{"recipients.pgp", repeat(recipient, mib), "", "more than 256 recipients"},
		{"argon2.pgp", text("\xc3\x16\x04\x09\x04" + avroMarker + "\xff\x01\x1f"), "", "more than 512 MiB"},
		{"layers.pgp", io.MultiReader(text("\xa8\x03PGP"), repeat("\xa3\x00", mib)), "", "6 layers"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cmd := sluice(t, append([]string{"load", c.name, "--to", "out.sqlite", "--table", "t", "--settle", "0s"}, strings.Fields(c.flags)...)...)
			write(t, filepath.Join(cmd.Dir, c.name), c.content)
			refuse(t, cmd, c.want)
		})
	}
}
