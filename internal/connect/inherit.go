package connect

import (
	"maps"
	"strings"
)

// Inherit completes the address of a folder that goes with another, as an archive
// does with its source. In the other's bucket or on its server, an address that
// says nothing different of how to connect gets the other's options and secrets.
func (a Address) Inherit(other Address) Address {
	if a.Scheme == "" || !other.SameServer(a) || len(a.secrets) > 0 || !a.OnServer() && !strings.EqualFold(a.Host, other.Host) {
		return a
	}
	for name, value := range a.Options {
		if !isAboutFiles(name) && other.Options[name] != value {
			return a
		}
	}
	options := maps.Clone(other.Options)
	maps.DeleteFunc(options, func(name, _ string) bool { return isAboutFiles(name) })
	maps.Copy(options, a.Options)
	a.Host, a.Options, a.secrets = other.Host, options, other.secrets
	return a
}

// isAboutFiles reports whether an option is for the files of one folder, not for the connection.
func isAboutFiles(option string) bool {
	return option == "read-once" || option == "storage-class" || option == "tier"
}
