package remote

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"

	"example.com/sluice/store"
)

// owners maps each password from the environment to the one server that it is for.
var owners sync.Map

// An EnvPassword is the password in $PREFIX_PASSWORD. It goes to one server only:
// the one that $PREFIX_HOST names, or else the first that asks this process for it.
type EnvPassword struct{ prefix, password, host string }

// PasswordFromEnv reads the variables that begin with prefix.
func PasswordFromEnv(prefix string) EnvPassword {
	return EnvPassword{prefix, os.Getenv(prefix + "_PASSWORD"), strings.ToLower(os.Getenv(prefix + "_HOST"))}
}

// IsSet reports whether there is such a password, for any server.
func (p EnvPassword) IsSet() bool { return p.password != "" }

// For returns the password if it is for the server at address, which has a port.
// The server may also be known by an alias.
func (p EnvPassword) For(address, alias string) (string, error) {
	host, _, _ := net.SplitHostPort(address)
	owner := p.host
	if owner == "" || owner == host || owner == address || owner == alias {
		first, _ := owners.LoadOrStore([2]string{p.prefix, p.password}, address)
		if owner, _ = first.(string); owner == address {
			return p.password, nil
		}
	}
	return "", fmt.Errorf("%w: $%s_PASSWORD is for %s, and goes to no other server. Give %s a password of its own, in the URL or in credentials, or name it in $%[2]s_HOST",
		store.ErrRefused, p.prefix, owner, address)
}
