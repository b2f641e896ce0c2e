package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
)

// A pathPolicy says which files of this machine the service's users may name.
type pathPolicy struct {
	allowed []string
	// own is the folder with the service's key and catalog, if it has one.
	own string
}

func newPathPolicy(allowed []string, own string) (policy pathPolicy, err error) {
	for _, folder := range allowed {
		if folder == "" { // an unset variable must not allow the working folder
			return policy, invalid.Fieldf("allow-path", "name a folder")
		}
		real, err := realPath(folder)
		if err != nil {
			return policy, invalid.Under("allow-path", err)
		}
		policy.allowed = append(policy.allowed, real)
	}
	if own != "" {
		policy.own, err = realPath(own)
	}
	return policy, err
}

func (p pathPolicy) check(paths ...string) error {
	for _, path := range paths {
		// After a link, .. leads somewhere other than where it seems to.
		if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
			return fmt.Errorf("%q has .. in it; name the folder directly", path)
		}
		real, err := realPath(path)
		if err != nil || !slices.ContainsFunc(p.allowed, func(folder string) bool { return within(folder, real) }) {
			return fmt.Errorf("%q is not inside a folder that the service may use, once links are followed; start it with --allow-path FOLDER", path)
		}
		if p.own != "" && (within(p.own, real) || within(real, p.own)) {
			return fmt.Errorf("%q overlaps the service's own files; name a narrower folder, or move --state", path)
		}
	}
	return nil
}

func within(folder, path string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// realPath makes a path absolute and follows its links. Its end need not exist.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return filepath.EvalSymlinks(path)
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// permit refuses a transfer that this process may not run. It is asked when a
// transfer is saved, and again before each use, since links and flags change.
func (s *Service) permit(t engine.Transfer) error {
	err := cmp.Or(invalid.Under("datastore", s.permitDatastore(t.Datastore)), invalid.Under("destination", s.permitDestination(t.Destination)))
	for i, e := range t.TransferEntity {
		if e.ArchiveTo != "" {
			err = cmp.Or(err, invalid.Under(fmt.Sprintf("transferEntity[%d].archiveTo", i), s.permitFolder(e.ArchiveTo, "an archive on the datastore's own server uses the datastore's")))
		}
		if e.Manifest != "" {
			err = cmp.Or(err, invalid.Under(fmt.Sprintf("transferEntity[%d].manifest", i), s.permitFolder(e.Manifest, "a folder on the destination's own server uses the destination's")))
		}
	}
	return err
}

func (s *Service) permitDatastore(d engine.Datastore) error {
	return invalid.Under("url", s.permitAddress(connect.Parse(d.URL)))
}

func (s *Service) permitFolder(folder, whoseCredentials string) error {
	if connect.Redact(folder) != folder {
		return errors.New("cannot hold credentials; " + whoseCredentials)
	}
	return s.permitAddress(connect.ParseFolder(folder))
}

func (s *Service) permitAddress(address connect.Address, err error) error {
	if err != nil {
		return err
	}
	return s.paths.check(address.LocalPaths()...)
}

func (s *Service) permitDestination(d engine.Destination) error {
	if folder, ok := d.Folder(); ok {
		return invalid.Under("url", s.permitAddress(connect.ParseFolder(folder)))
	}
	kind, path := dest.Find(d.URL)
	paths, embedded := []string{path}, kind.Home == dest.InFile
	drv, err := driver.Of(kind)
	if drv.LocalPaths != nil {
		paths, embedded, err = drv.LocalPaths(d.URL)
	} else if !embedded {
		err, paths = s.permitServer(d.URL), nil
	}
	if err != nil {
		return invalid.Under("url", err)
	}
	if embedded && s.catalog.Shared() {
		return invalid.Fieldf("url", "an embedded database belongs to one process, so a service that shares --db cannot load it; "+
			"use a postgres://, mysql://, iceberg:https:// or parquet: destination")
	}
	return invalid.Under("url", s.paths.check(paths...))
}

// permitServer confines the files that the URL of a database server names.
func (s *Service) permitServer(rawURL string) error {
	// A driver reads anything but a plain URL as keywords, which name files too.
	scheme, rest, _ := strings.Cut(connect.Redact(rawURL), ":")
	_, query, _ := strings.Cut(rest, "?")
	options, err := url.ParseQuery(query)
	if err != nil || !strings.HasPrefix(rest, "//") || scheme != strings.ToLower(scheme) {
		return fmt.Errorf("write it as %s://USER@HOST/NAME, with odd characters percent-encoded", strings.ToLower(scheme))
	}
	var paths []string
	for name, values := range options {
		if slices.Contains([]string{"passfile", "servicefile", "sslcert", "sslkey", "sslrootcert"}, strings.TrimSpace(name)) {
			paths = append(paths, values...)
		}
	}
	return s.paths.check(slices.DeleteFunc(paths, func(path string) bool { return path == "" || path == "system" })...)
}
