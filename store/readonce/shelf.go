package readonce

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/sluice/store"
)

// A shelf is a folder of kept files. Each has a label, NAME.json, which is durable
// before the file is fetched. Its bytes go to NAME.part, which becomes NAME.data
// once it is whole and durable.
type shelf string

const labelFormat = 1

// A label says which file a kept one is.
type label struct {
	Format int `json:"format"`
	// ID is in base64, since a name need not be UTF-8. URL is for people.
	ID       []byte    `json:"id"`
	URL      string    `json:"url"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// A place is where one version of a file is kept.
type place struct {
	stem  string
	label label
}

func (s shelf) place(id string, version store.Object) place {
	name := fmt.Sprintf("%.16x", sha256.Sum256([]byte(id+"\x00"+version.Version())))
	return place{filepath.Join(string(s), name), label{labelFormat, []byte(id), id, version.Size, version.ModTime}}
}

func (p place) labelFile() string { return p.stem + ".json" }
func (p place) part() string      { return p.stem + ".part" }
func (p place) whole() string     { return p.stem + ".data" }

// below returns the kept files whose IDs begin with root.
func (s shelf) below(root string) (kept []store.Object, err error) {
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var l label
		path := filepath.Join(string(s), entry.Name())
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &l)
		}
		switch key, inside := strings.CutPrefix(string(l.ID), root); {
		case errors.Is(err, fs.ErrNotExist): // another run has let go of it
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case l.Format != labelFormat:
			return nil, fmt.Errorf("%s was written by a newer sluice", path)
		case inside:
			kept = append(kept, store.Object{Key: key, Size: l.Size, ModTime: l.Modified})
		}
	}
	return kept, unlessMissing(err)
}

// announce writes the label.
func (p place) announce() error {
	text, err := json.Marshal(p.label)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.stem), 0o700); err != nil {
		return err
	}
	return writeThenRename(p.stem+".new", p.labelFile(), func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

// fill writes the file's bytes. If there are too few, they stay as a part.
func (p place) fill(body io.Reader) error {
	return writeThenRename(p.part(), p.whole(), func(w io.Writer) error {
		size, err := io.Copy(w, body)
		switch {
		case size == p.label.Size && errors.Is(err, store.ErrConsumed): // as was to be expected
			return nil
		case size != p.label.Size && err == nil:
			return store.ErrConsumed
		}
		return err
	})
}

func (p place) keep(body io.Reader) error {
	if err := p.announce(); err != nil {
		return err
	}
	return p.fill(body)
}

// clear removes the label first, so that a crash leaves no file that seems lost.
func (p place) clear() error {
	for _, path := range []string{p.labelFile(), p.whole(), p.part()} {
		if err := unlessMissing(os.Remove(path)); err != nil {
			return err
		}
	}
	return nil
}

func writeThenRename(temp, final string, write func(io.Writer) error) error {
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	writeErr := write(file)
	if err := errors.Join(writeErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp, final); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(final)); err == nil {
		_ = folder.Sync() // not every system can
		_ = folder.Close()
	}
	return nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
