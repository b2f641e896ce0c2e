package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// checkCopying returns the first mistake in how an entity's copies are named and announced.
func checkCopying(c Copying, selection *pattern.Pattern) error {
	if c.As != "" {
		if err := checkAs(c.As, selection); err != nil {
			return invalid.Under("as", err)
		}
	}
	if c.DoneMarker != "" && (strings.ContainsAny(c.DoneMarker, `/\`) || strings.Trim(c.DoneMarker, ".") == "") {
		return invalid.Fieldf("doneMarker", "give a file name such as _SUCCESS, not a path")
	}
	if c.Manifest != "" {
		return invalid.Under("manifest", checkFolder(c.Manifest))
	}
	return nil
}

func checkAs(text string, selection *pattern.Pattern) error {
	template, err := pattern.ParseTemplate(text)
	if err != nil {
		return err
	}
	if strings.HasSuffix(text, "/") {
		return fmt.Errorf("%q names a folder; end it in {file} or {path}", text)
	}
	example, _ := template.Expand(func(string) (string, error) { return "x", nil })
	if !staysInside(example) {
		return fmt.Errorf("%q must be a path below the destination, with no empty, . or .. part", text)
	}
	return template.Check(selection)
}

func staysInside(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." || name == ".." })
}

// openManifests connects to a part's folder of manifests. One on the destination's
// own server or bucket shares its credentials; they are sent nowhere else.
func (r *Run) openManifests(ctx context.Context, p *part) error {
	if p.Manifest == "" {
		return nil
	}
	folder, err := connect.ParseFolder(p.Manifest)
	if err != nil {
		return err
	}
	var credentials map[string]string
	if destination, err := connect.ParseFolder(r.transfer.Destination.URL); err == nil && destination.SameServer(folder) {
		folder, credentials = folder.Inherit(destination), r.transfer.Destination.Credentials
	}
	p.manifests, err = connect.Open(ctx, folder, credentials)
	return err
}

// describeCopying tells the sink how a part's files are copied.
func (p *part) describeCopying() (*dest.Copying, error) {
	copying := &dest.Copying{DoneMarker: p.DoneMarker}
	if p.manifests != nil {
		copying.Manifest = p.manifests.Store.ID(p.manifests.Path)
	}
	if p.As == "" {
		return copying, nil
	}
	if p.Latest {
		copying.Outdates = func(f dest.File, other ledger.Entry) bool {
			key, ours := strings.CutPrefix(other.ID, f.Source.ID(""))
			return ours && p.whole.Match(key) && p.rank(key, other.ModTime).compare(p.rank(f.Key, f.ModTime)) < 0
		}
	}
	template, err := pattern.ParseTemplate(p.As)
	copying.As = func(f dest.File) (string, error) {
		path, err := template.Fill(p.whole, f.Key, f.Path, nil)
		if err == nil && !staysInside(path) {
			return "", remedy.Errorf("%w: %v gives it the path %q, which has an empty, . or .. part", store.ErrBadKey, remedy.Option("as"), path)
		}
		return path, err
	}
	return copying, err
}
