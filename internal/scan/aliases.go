package scan

import (
	"maps"
	"path"
	"slices"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// Aliases are compiled wildcards, in order of their names.
type Aliases []alias

type alias struct {
	name, wildcard string
	pattern        *pattern.Pattern
}

// NewAliases compiles a datastore's wildcards.
func NewAliases(wildcards map[string]string) (Aliases, error) {
	return compileAliases(wildcards, false)
}

func compileAliases(wildcards map[string]string, ignoreCase bool) (Aliases, error) {
	var aliases Aliases
	for _, name := range slices.Sorted(maps.Keys(wildcards)) {
		p, err := pattern.Compile(pattern.Options{Wildcard: wildcards[name], IgnoreCase: ignoreCase})
		if err != nil {
			return nil, invalid.Under("wildcards."+name, err)
		}
		aliases = append(aliases, alias{name, wildcards[name], p})
	}
	return aliases, nil
}

// Claim returns the aliases whose wildcards match a file's name.
func (a Aliases) Claim(file string) (names []string) {
	for _, alias := range a {
		if alias.pattern.Match(path.Base(file)) {
			names = append(names, alias.name)
		}
	}
	return names
}
