// Package guarantees_test keeps docs/guarantees.md from naming a test that is gone.
package guarantees_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestEveryPromiseNamesATestThatExists(t *testing.T) {
	tree, exists := os.DirFS("../.."), map[string]bool{}
	function := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if exists[path.Base(name)] = true; err != nil || !strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(tree, name)
		for _, match := range function.FindAllSubmatch(source, -1) {
			exists[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	page, err := fs.ReadFile(tree, "docs/guarantees.md")
	named := regexp.MustCompile("`(Test\\w+|\\w+\\.txtar)`").FindAllSubmatch(page, -1)
	if len(named) == 0 {
		t.Fatal("the page names no test: ", err)
	}
	for _, match := range named {
		if !exists[string(match[1])] {
			t.Errorf("there is no %s", match[1])
		}
	}
}
