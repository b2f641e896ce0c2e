//go:build unix

package limits_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// Inputs are streamed, since a child's peak memory counts from its parent's.

func text(s string) io.Reader { return strings.NewReader(s) }

func repeat(s string, times int) io.Reader {
	perBlock := max(1, min(times, 64<<10/len(s)))
	block := strings.Repeat(s, perBlock)
	parts := []io.Reader{text(strings.Repeat(s, times%perBlock))}
	for range times / perBlock {
		parts = append(parts, text(block))
	}
	return io.MultiReader(parts...)
}

func numbered(format string, lines int) io.Reader {
	var all bytes.Buffer
	for i := range lines {
		fmt.Fprintf(&all, format, i)
	}
	return &all
}

// Writing to memory cannot fail.
func pack(w io.WriteCloser, content io.Reader) {
	_, _ = io.Copy(w, content)
	_ = w.Close()
}

func gzipped(content io.Reader) string {
	var packed strings.Builder
	pack(gzip.NewWriter(&packed), content)
	return packed.String()
}

func zstdPacked(content io.Reader) string {
	var packed strings.Builder
	w, _ := zstd.NewWriter(&packed) // it fails only for options
	pack(w, content)
	return packed.String()
}

// zipClaiming returns an archive whose members each claim to be of this size.
func zipClaiming(t *testing.T, size uint64, names ...string) io.Reader {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for _, name := range names {
		_, err := w.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: size})
		must(t, err)
	}
	must(t, w.Close())
	return &file
}

func write(t *testing.T, path string, content io.Reader) {
	file, err := os.Create(path)
	must(t, err)
	_, err = io.Copy(file, content)
	must(t, errors.Join(err, file.Close()))
}
