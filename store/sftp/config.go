package sftp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// A hostConfig is what OpenSSH's settings say of one host.
type hostConfig struct {
	file  *ssh_config.Config // or nil
	alias string
}

// readConfig returns nil where there is no such file.
func readConfig(path string) (*ssh_config.Config, error) {
	text, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := ssh_config.DecodeBytes(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func (c hostConfig) all(key string) (values []string) {
	if c.file != nil {
		values, _ = c.file.GetAll(c.alias, key) // it fails only for a node that it cannot have parsed
	}
	return values
}

// get returns the first value, which is the one that counts.
func (c hostConfig) get(key string) string {
	if value := append(c.all(key), "")[0]; !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

// locate returns the address and the user for a host as it was typed, with or without a port.
func locate(file *ssh_config.Config, typed, typedUser string) (c hostConfig, address, login string, err error) {
	alias, port := splitPort(typed)
	c = hostConfig{file, alias}
	host := strings.ReplaceAll(cmp.Or(c.get("HostName"), alias), "%h", alias)
	address = net.JoinHostPort(strings.ToLower(host), cmp.Or(port, c.get("Port"), "22"))
	if login = cmp.Or(typedUser, c.get("User"), localUser()); login == "" {
		err = errors.New("name a user, as in sftp://user@host/folder")
	}
	return c, address, login, err
}

func splitPort(typed string) (host, port string) {
	if host, port, err := net.SplitHostPort(typed); err == nil {
		return host, port
	}
	return strings.Trim(typed, "[]"), ""
}

func localUser() string {
	if local, err := user.Current(); err == nil {
		return local.Username
	}
	return ""
}

// expand returns those of the named files that exist, with ~ and the usual tokens filled in.
func (l *login) expand(paths ...string) (found []string) {
	home, _ := os.UserHomeDir()
	host, port := splitPort(l.address)
	tokens := strings.NewReplacer("%%", "%", "%d", home, "%h", host, "%p", port, "%r", l.user, "%n", l.config.alias, "%u", localUser())
	for _, path := range paths {
		if rest, fromHome := strings.CutPrefix(path, "~/"); fromHome {
			path = "%d/" + rest
		}
		found = append(found, tokens.Replace(path))
	}
	return existing(found)
}

func existing(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}
