package connect

import (
	"os"
	"regexp"
	"strings"
)

// globSyntax finds where a path stops being literal. Braces with no list, range
// or date token are plain text in a glob, and so are parentheses with no bar.
var globSyntax = regexp.MustCompile(`[*?\[\\]|[@+!]\(|\([^)]*\||\{[^}]*(?:,|\.\.)|\{(?:YYYY|MM|DD|HH)\}`)

// splitGlob cuts path before the first name that holds glob syntax. The first
// literal bytes are known to hold none.
func splitGlob(path string, literal int) (folder, glob string) {
	found := globSyntax.FindStringIndex(path[literal:])
	if found == nil {
		return path, ""
	}
	cut := strings.LastIndexByte(path[:literal+found[0]], '/') + 1
	folder, glob = path[:cut], path[cut:]
	if strings.HasPrefix(glob, "!") && !strings.HasPrefix(glob, "!(") {
		glob = `\` + glob // part of a name, not a negation
	}
	return folder, glob
}

// splitLocalGlob is splitGlob, except that what exists as typed is literal: the
// whole path, or a folder such as "sales [old]/" in front of a glob.
func splitLocalGlob(path string) (folder, glob string) {
	if exists(path) {
		return path, ""
	}
	literal := 0
	for name := range strings.SplitAfterSeq(path, "/") {
		// A stray folder named * must not hide all of its neighbours.
		if strings.Contains(name, "*") || !exists(path[:literal+len(name)]) {
			break
		}
		literal += len(name)
	}
	if folder, glob = splitGlob(path, literal); folder == "" {
		folder = "./"
	}
	return folder, glob
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
