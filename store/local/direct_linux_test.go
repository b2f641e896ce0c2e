package local

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"example.com/sluice/store/storetest"
)

// copyToNewFile returns what copyDirect leaves in a file.
func copyToNewFile(t *testing.T, body io.Reader, size int) ([]byte, error) {
	t.Helper()
	file, err := createFile(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	n, done, err := copyDirect(file, body, int64(size))
	switch {
	case !done:
		t.Skip("the temporary folder takes no direct writes")
	case err != nil:
		return nil, err
	case n != int64(size):
		t.Errorf("counted %d bytes of %d", n, size)
	}
	return os.ReadFile(file.Name())
}

func TestDirectCopy(t *testing.T) {
	data := storetest.Noise((directBlocks+2)*directBlock + 1)
	for _, size := range []int{1, 4096, directBlock, directBlock + 512, len(data) - 1, len(data)} {
		got, err := copyToNewFile(t, iotest.HalfReader(bytes.NewReader(data[:size])), size)
		if err != nil || !bytes.Equal(got, data[:size]) {
			t.Errorf("%d bytes became %d others: %v", size, len(got), err)
		}
	}
}

func TestDirectCopyKeepsAnErrorThatComesWithTheLastBytes(t *testing.T) {
	broken := errors.New("wrong checksum")
	body := iotest.DataErrReader(io.MultiReader(bytes.NewReader(make([]byte, directBlock)), iotest.ErrReader(broken)))
	if _, err := copyToNewFile(t, body, directBlock); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestDirectCopyReportsAFailedWrite(t *testing.T) {
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	for _, size := range []int{1, 2 * directBlocks * directBlock} {
		if _, err := copyBlocks(readOnly, bytes.NewReader(make([]byte, size)), make([]byte, directBlocks*directBlock)); err == nil {
			t.Errorf("%d bytes: no error", size)
		}
	}
}
