package local

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"example.com/sluice/internal/eof"
)

const (
	// directBlock is a multiple of any device's alignment, and directBlocks of
	// them keep a disk busy while the next is read.
	directBlock, directBlocks = 4 << 20, 4
	// directFiles bounds the memory for this. Further files go through the cache.
	directFiles = 2
)

var directWriters = semaphore.NewWeighted(directFiles)

// copyDirect writes body to a new file, past the page cache. For a large file
// that must become durable anyway, this saves most of the CPU, and the disk
// works during the transfer rather than after it. Where it cannot be done,
// copyDirect reads nothing and returns false.
func copyDirect(file *os.File, body io.Reader, size int64) (written int64, done bool, err error) {
	if !directWriters.TryAcquire(1) {
		return 0, false, nil
	}
	defer directWriters.Release(1)
	// Mapped memory is aligned, as direct writes require.
	memory, err := unix.Mmap(-1, 0, directBlocks*directBlock, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return 0, false, nil
	}
	defer unix.Munmap(memory) //nolint:errcheck // it fails only for memory that is not mapped
	// Writes that extend a file take turns, so it gets its length first.
	if unix.Fallocate(int(file.Fd()), 0, 0, size) != nil || setDirect(file, true) != nil {
		return 0, false, nil
	}
	written, err = copyBlocks(file, body, memory)
	return written, true, err
}

func copyBlocks(file *os.File, body io.Reader, memory []byte) (written int64, err error) {
	// Each block has at most one write under way, which ends before it is filled again.
	var writes [directBlocks]errgroup.Group
	blocks := slices.Collect(slices.Chunk(memory, directBlock))
	for i := 0; err == nil; i = (i + 1) % directBlocks {
		if err = writes[i].Wait(); err != nil {
			break
		}
		var n int
		for n < directBlock && err == nil {
			var more int
			more, err = body.Read(blocks[i][n:])
			n += more
		}
		block, offset := blocks[i][:n], written
		writes[i].Go(func() error { return writeBlock(file, block, offset) })
		written += int64(n)
	}
	if eof.Reached(err) { //nolint:errorlint // a broken connection can wrap io.EOF
		err = nil
	}
	for i := range writes {
		err = cmp.Or(err, writes[i].Wait())
	}
	return written, err
}

// writeBlock turns to the cache for what the file system will not take directly,
// such as a last block of uneven length.
func writeBlock(file *os.File, block []byte, offset int64) error {
	_, err := file.WriteAt(block, offset)
	if errors.Is(err, unix.EINVAL) && setDirect(file, false) == nil {
		_, err = file.WriteAt(block, offset)
	}
	return err
}

func setDirect(file *os.File, direct bool) error {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err
}
