package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// grantLife is how long vended credentials are used before the catalog is asked
// again. Services issue none that last less than 15 minutes.
const grantLife = 10 * time.Minute

// A grant is what a REST catalog says about reaching a table's files.
type grant struct {
	Config      map[string]string `json:"config"`
	Credentials []struct {
		Prefix string            `json:"prefix"`
		Config map[string]string `json:"config"`
	} `json:"storage-credentials"`
}

// settings returns the longest prefix of a location that has credentials, and all that applies there.
func (g grant) settings(location string) (prefix string, settings map[string]string) {
	var best map[string]string
	for _, c := range g.Credentials {
		if strings.HasPrefix(location, c.Prefix) && len(c.Prefix) >= len(prefix) {
			prefix, best = c.Prefix, c.Config
		}
	}
	settings = map[string]string{}
	maps.Copy(settings, g.Config)
	maps.Copy(settings, best)
	return prefix, settings
}

// A Storage reads and writes files by their locations. It is safe for concurrent use.
type Storage struct {
	address Address
	// renew, if set, has the catalog offer a new grant.
	renew func(context.Context) error

	mu      sync.Mutex
	grant   grant
	granted time.Time
	stores  map[[4]string]store.Store
}

// offer takes a grant unless the one in use is fresh, since each needs new connections.
func (s *Storage) offer(g grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.granted) > grantLife {
		s.closeStores()
		s.grant, s.granted = g, time.Now()
	}
}

// expire makes the next use ask for a new grant.
func (s *Storage) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.granted = time.Time{}
}

func (s *Storage) isStale() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.renew != nil && time.Since(s.granted) > grantLife
}

func (s *Storage) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeStores()
}

// closeStores drops idle connections. Requests that are under way carry on.
func (s *Storage) closeStores() {
	for _, open := range s.stores {
		_ = open.Close()
	}
	s.stores = nil
}

// use calls work with the store of a location, and again if credentials had run out.
func (s *Storage) use(ctx context.Context, location string, work func(in store.Store, key string) error) error {
	for first := true; ; first = false {
		if s.isStale() {
			if err := s.renew(ctx); err != nil {
				return err
			}
		}
		in, key, err := s.open(ctx, location)
		if err == nil {
			err = work(in, key)
		}
		if !first || s.renew == nil || !errors.Is(err, store.ErrDenied) {
			return err
		}
		s.expire()
	}
}

func (s *Storage) open(ctx context.Context, text string) (_ store.Store, key string, err error) {
	at, err := parseLocation(text)
	if err != nil {
		return nil, "", err
	}
	if at.scheme == "" {
		return s.openLocal(at.key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	prefix, settings := s.grant.settings(text)
	id := [4]string{at.scheme, at.bucket, at.host, prefix}
	if s.stores[id] == nil {
		opened, err := s.openBucket(ctx, at, settings)
		if err != nil {
			return nil, "", err
		}
		if s.stores == nil {
			s.stores = map[[4]string]store.Store{}
		}
		s.stores[id] = opened
	}
	return s.stores[id], at.key, nil
}

// openLocal keeps to the folders that the user named. Metadata holds whole paths,
// so the copy of a catalog would otherwise write into the original's tables.
func (s *Storage) openLocal(path string) (store.Store, string, error) {
	if s.address.Server != "" {
		return nil, "", fmt.Errorf("the catalog keeps the table at %s on its own machine; give it a warehouse in S3, GCS or Azure", path)
	}
	folder, err := local.Open(filepath.Dir(path))
	if err != nil {
		return nil, "", err
	}
	for _, allowed := range s.address.LocalFolders() {
		if root, err := local.Open(allowed); err == nil && strings.HasPrefix(folder.ID(""), root.ID("")) {
			return store.Retrying(folder), filepath.Base(path), nil
		}
	}
	return nil, "", fmt.Errorf("the table has the file %s, which is outside the catalog's folder; "+
		"an Iceberg table cannot be moved or copied, so move the folder back, or name the folder of its files with ?warehouse=", path)
}

// openBucket prefers the URL's options and the user's credentials to the catalog's.
func (s *Storage) openBucket(ctx context.Context, at location, vended map[string]string) (store.Store, error) {
	options, credentials := maps.Clone(s.address.options), maps.Clone(s.address.credentials)
	maps.DeleteFunc(credentials, func(name, _ string) bool { return !slices.Contains(connect.CredentialNames(at.scheme), name) })
	unsigned := len(credentials) == 0 && options["profile"]+options["role"]+options["key-file"] == ""
	switch at.scheme {
	case connect.S3:
		options["endpoint"] = cmp.Or(options["endpoint"], strings.TrimSuffix(vended["s3.endpoint"], "/"))
		options["region"] = cmp.Or(vended["s3.region"], vended["client.region"], options["region"])
		if unsigned {
			credentials["accessKeyId"], credentials["secretAccessKey"] = vended["s3.access-key-id"], vended["s3.secret-access-key"]
			credentials["sessionToken"] = vended["s3.session-token"]
		}
	case connect.GCS:
		if token := vended["gcs.oauth2.token"]; unsigned && token != "" {
			options["endpoint"], credentials["accessToken"] = cmp.Or(options["endpoint"], vended["gcs.service.host"]), token
		}
	case connect.Azure:
		account, _, _ := strings.Cut(at.host, ".")
		options["account"] = cmp.Or(account, options["account"])
		if unsigned {
			credentials["sas"] = cmp.Or(vended["adls.sas-token."+at.host], vended["adls.sas-token."+account], vended["adls.sas-token"])
		}
	}
	place, err := connect.Open(ctx, connect.Address{Scheme: at.scheme, Host: at.bucket, Options: options}, credentials)
	if err != nil {
		return nil, err
	}
	return place.Store, nil
}

// OwnFolders returns the IDs of an SQL catalog's folder and warehouse.
func (a Address) OwnFolders(ctx context.Context) (ids []string, err error) {
	if a.Server != "" {
		return nil, nil
	}
	s := &Storage{address: a}
	defer s.close()
	for _, folder := range []string{a.Folder, a.warehouse} {
		id, err := s.FolderID(ctx, folder)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// FolderID returns what the ID of each file in a folder begins with.
func (s *Storage) FolderID(ctx context.Context, folder string) (id string, err error) {
	err = s.use(ctx, folder+"/any", func(in store.Store, key string) error {
		id = strings.TrimSuffix(in.ID(key), "any")
		return nil
	})
	return id, err
}

// Put stores a file under a name that no other has had.
func (s *Storage) Put(ctx context.Context, location string, content *io.SectionReader) error {
	return s.use(ctx, location, func(in store.Store, key string) error {
		return in.Put(ctx, key, io.NewSectionReader(content, 0, content.Size()), store.PutOptions{Size: content.Size()})
	})
}

// Write is [Storage.Put] for bytes.
func (s *Storage) Write(ctx context.Context, location string, content []byte) error {
	return s.Put(ctx, location, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

// Delete removes a file, if it is there.
func (s *Storage) Delete(ctx context.Context, location string) error {
	return s.use(ctx, location, func(in store.Store, key string) error { return in.Delete(ctx, store.Object{Key: key}) })
}

func (s *Storage) tryWriting(ctx context.Context, folder string) error {
	location := folder + "/" + trialName()
	if err := s.Write(ctx, location, []byte("sluice")); err != nil {
		return err
	}
	_, err := s.Read(ctx, location)
	return errors.Join(err, s.Delete(ctx, location))
}

// Read returns the whole of a file.
func (s *Storage) Read(ctx context.Context, location string) ([]byte, error) {
	file, err := s.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	content := make([]byte, file.Size())
	return content, file.ReadAt(ctx, content, 0)
}

// A File is a stored file that can be read in parts.
type File struct {
	storage  *Storage
	location string
	object   store.Object
}

// Open finds a file, or fails with [store.ErrNotFound].
func (s *Storage) Open(ctx context.Context, location string) (*File, error) {
	f := &File{storage: s, location: location}
	return f, s.use(ctx, location, func(in store.Store, key string) (err error) {
		f.object, err = in.Stat(ctx, key)
		return err
	})
}

// Size returns the file's length.
func (f *File) Size() int64 { return f.object.Size }

// ReadAt fills p from an offset.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return f.storage.use(ctx, f.location, func(in store.Store, _ string) error {
		body, err := in.Open(ctx, f.object, offset, int64(len(p)))
		if err != nil {
			return err
		}
		defer body.Close()
		if _, err = io.ReadFull(body, p); err == nil {
			_, err = io.Copy(io.Discard, body) // a bad checksum shows at the end
		}
		return err
	})
}
