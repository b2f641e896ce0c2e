package discover

import (
	"encoding/binary"
	"strings"
	"time"

	"example.com/sluice/store"
)

// A pack holds files that have long to wait, in a half to an eighth of the memory.
// Each key is kept without what it shares with the one before.
type pack struct {
	data  []byte
	count int
	text  int // bytes of keys and ETags, unpacked
	// zone is that of every time, or nil if only the keys are kept.
	zone *time.Location
}

// newPack returns nil for files that it cannot give back as they are.
func newPack(files []store.Object, keysOnly bool, buffer *[]byte) *pack {
	p := &pack{count: len(files)}
	if !keysOnly {
		p.zone = files[0].ModTime.Location()
	}
	var previous store.Object
	b := (*buffer)[:0]
	for _, f := range files {
		shared := sharedLength(previous.Key, f.Key)
		b = appendText(binary.AppendVarint(b, int64(shared)), f.Key[shared:])
		if p.text += len(f.Key); !keysOnly {
			if f.ModTime.Location() != p.zone {
				return nil
			}
			b = binary.AppendVarint(appendText(b, f.ETag), f.Size)
			b = binary.AppendVarint(b, f.ModTime.Unix()-previous.ModTime.Unix())
			b = binary.AppendVarint(b, int64(f.ModTime.Nanosecond()))
			p.text += len(f.ETag)
		}
		previous = f
	}
	*buffer, p.data = b, append([]byte(nil), b...)
	return p
}

func appendText(b []byte, s string) []byte {
	return append(binary.AppendVarint(b, int64(len(s))), s...)
}

// files unpacks them, with one allocation for all their strings.
func (p *pack) files() []store.Object {
	rest := p.data
	number := func() int64 {
		n, size := binary.Varint(rest)
		rest = rest[size:]
		return n
	}
	var all strings.Builder
	all.Grow(p.text)
	text := func(head string) string {
		start, n := all.Len(), number()
		all.WriteString(head)
		all.Write(rest[:n])
		rest = rest[n:]
		return all.String()[start:]
	}
	files := make([]store.Object, p.count)
	var f store.Object
	for i := range files {
		if f.Key = text(f.Key[:number()]); p.zone != nil {
			f.ETag = text("")
			f.Size = number()
			seconds := f.ModTime.Unix() + number()
			f.ModTime = time.Unix(seconds, number()).In(p.zone)
		}
		files[i] = f
	}
	return files
}
