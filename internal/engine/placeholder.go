package engine

import (
	"fmt"
	"os"
	"strings"

	"example.com/sluice/internal/connect"
)

// checkLiteral refuses a path to write to that was plainly meant to be filled in,
// unless it is on this machine and is there as typed.
func checkLiteral(path string, local bool) error {
	if _, err := os.Lstat(path); local && err == nil {
		return nil
	}
	for name := range strings.SplitSeq(path, "/") {
		capitals := strings.Trim(name, "$%")
		isVariable := capitals != "" && strings.Trim(capitals, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == "" &&
			(name == "$"+capitals || name == "%"+capitals+"%")
		_, braced, opens := strings.Cut(name, "{")
		switch {
		case isVariable || strings.Contains(name, "${") || strings.Contains(name, "$(") || strings.Contains(name, "{{"):
			return fmt.Errorf("%q would be taken as it stands, since sluice fills in no variables there; write its value out", name)
		case opens && isPlaceholder(braced):
			return fmt.Errorf("%q would be taken as it stands, since sluice fills in no placeholders there; name one fixed place", name)
		}
	}
	if local && strings.HasPrefix(path, "~") {
		return fmt.Errorf("%q would make a folder whose name starts with ~; write the home folder out, or put ./ in front", path)
	}
	return nil
}

// isPlaceholder reports whether what follows a brace is a word and the closing one.
// A GUID in braces is a name like any other.
func isPlaceholder(text string) bool {
	word, _, closed := strings.Cut(text, "}")
	return closed && word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz_") == ""
}

// checkFolder checks the URL of a folder that a run writes to.
func checkFolder(url string) error {
	address, err := connect.ParseFolder(url)
	if err != nil {
		return err
	}
	if err := address.Linked(); err != nil {
		return err
	}
	return checkLiteral(address.Path, address.Scheme == "")
}
