package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// A login points at the parts of a datastore or a share that say where to
// connect, and as whom.
type login struct {
	url         *string
	credentials *map[string]string
	stored      *catalog.Stored
}

func datastoreLogin(d *catalog.Datastore) login { return login{&d.URL, &d.Credentials, &d.Stored} }

func shareLogin(s *catalog.Share) login {
	return login{&s.Destination.URL, &s.Destination.Credentials, &s.Stored}
}

// seal moves a login's secrets, from its URL and its credentials, into its
// stored part. A login that brings none keeps the earlier ones, if they were
// given for the same host.
func (s *Service) seal(l login, earlier catalog.Stored) (err error) {
	url, credentials := connect.SplitSecrets(*l.url)
	if connect.Redact(url) != url {
		return invalid.Fieldf("url", "holds a secret that cannot be told from the rest; put it in credentials")
	}
	if credentials == nil && *l.credentials == nil {
		if _, err := s.key.Open(earlier.Sealed, url); err != nil {
			return invalid.Fieldf("credentials", "the stored ones belong to another host, or to other options in the URL; "+
				"give them again, or {} for none")
		}
		*l.stored = earlier
		return nil
	}
	all := map[string]string{}
	maps.Copy(all, *l.credentials)
	maps.Copy(all, credentials)
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	kind, where := dest.Find(url)
	if address, err := connect.Parse(where); err == nil && kind.Home != dest.OnServer {
		if err := connect.CheckCredentials(address.Scheme, pgp.Without(kind.ForStore(all))); err != nil {
			return invalid.Under("credentials", err)
		}
	}
	*l.url, *l.credentials, l.stored.CredentialNames = url, nil, slices.Sorted(maps.Keys(all))
	l.stored.Written = nil
	l.stored.Sealed, err = s.key.Seal(all, url)
	return err
}

// unseal fills in a login's credentials.
func (s *Service) unseal(l login) (err error) {
	if *l.credentials, err = s.key.Open(l.stored.Sealed, *l.url); err != nil {
		return Conflict("the credentials cannot be read: " + err.Error())
	}
	return nil
}

// checkKey keeps a process with the wrong key from taking jobs that it must fail.
func (s *Service) checkKey(ctx context.Context) error {
	if !s.catalog.Shared() {
		return nil // a lost key is replaced by entering the credentials again, which needs the service
	}
	if s.config.SecretKey == "" {
		s.Log.Warn("SLUICE_SECRET_KEY is not set, so only processes with this state folder can use the credentials that this one stores")
	}
	datastores, err := catalog.Datastores.All(ctx, s.catalog.Reader())
	if err != nil {
		return err
	}
	shares, err := catalog.Shares.All(ctx, s.catalog.Reader())
	if err != nil {
		return err
	}
	var logins []login
	for i := range datastores {
		logins = append(logins, datastoreLogin(&datastores[i]))
	}
	for i := range shares {
		logins = append(logins, shareLogin(&shares[i]))
	}
	logins = slices.DeleteFunc(logins, func(l login) bool { return len(l.stored.Sealed) == 0 })
	if len(logins) > 0 && !slices.ContainsFunc(logins, func(l login) bool { return s.unseal(l) == nil }) {
		return errors.New("this process's secret key opens none of the stored credentials; " +
			"set SLUICE_SECRET_KEY to the key of the process that stored them, or to the text of its service/secret.key")
	}
	return nil
}
