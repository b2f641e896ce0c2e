// Package links_test keeps the manual's links, and the code's mentions of it, from going stale.
package links_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	tree = os.DirFS("../..")

	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	mention   = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInName = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	linked := map[string]bool{}
	var pages []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "dist"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			pages = append(pages, name)
			for _, target := range linksOf(name, read(t, name)) {
				file, _, _ := strings.Cut(target, "#")
				linked[file] = linked[file] || file != name
				check(t, name, target)
			}
		case slices.Contains([]string{".go", ".templ", ".yaml", ".yml"}, path.Ext(name)):
			for _, target := range mention.FindAllString(read(t, name), -1) {
				check(t, name, target)
			}
		}
		return nil
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	for _, page := range pages {
		if strings.HasPrefix(page, "docs/") && !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

// linksOf returns the targets of a page's links within the project, as paths from its root.
func linksOf(page, text string) (targets []string) {
	text = codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(text, ""), "")
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		switch target := match[1]; {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, page+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

func check(t *testing.T, from, target string) {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if _, err := fs.Stat(tree, file); err != nil {
		t.Errorf("%s: there is no %s", from, file)
	} else if anchor != "" && !slices.Contains(anchorsOf(read(t, file)), anchor) {
		t.Errorf("%s: %s has no heading #%s", from, file, anchor)
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInName.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
