package connect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/store"
)

// The schemes of stores. A local path has none.
const (
	S3    = "s3"
	GCS   = "gs"
	Azure = "az"
	SFTP  = "sftp"
	FTPS  = "ftps"
	FTP   = "ftp"
)

// A Kind is a sort of store. All that the commands, the API and the pages know of
// it is here, and how to open it is in its driver.
type Kind struct {
	Scheme string
	// Aliases are the other spellings of the scheme that are in common use.
	Aliases []string
	// Driver names the package under transfer/driver that links it.
	Driver string
	// Server says that its URLs name a host and a login, where others name a bucket.
	Server bool
	// Credentials are the names of those that it takes.
	Credentials []string
	// Label, Example and Help offer it in a form.
	Label, Example, Help string
	Advice               Advice

	// options are what its URLs take after a question mark.
	options []option
}

// Advice says what to do when a store refuses each step of a check.
type Advice struct{ Login, List, Read, Write string }

// Kinds lists the stores, the local disk first.
var Kinds = []*Kind{
	{
		Label: "Local folder", Example: "/data/inbox", Help: "A folder under one of the service's --allow-path folders.",
		Advice: Advice{
			List:  "Give this user permission to read and enter the folder.",
			Read:  "Give this user permission to read the files.",
			Write: "Give this user permission to write in the folder.",
		},
	},
	{
		Scheme: S3, Aliases: []string{"s3a"}, Driver: "s3",
		Credentials: []string{"accessKeyId", "secretAccessKey", "sessionToken"},
		options: []option{
			{"endpoint", serverURL}, {"region", text}, {"profile", text}, {"role", text},
			{"anonymous", boolean}, {"requester-pays", boolean}, {"virtual-hosted", boolean}, {"seek", boolean},
			{"opaque-etags", boolean}, {"external-id", text}, {"access-point", text},
			{"sse", text}, {"kms-key", text}, {"acl", text}, {"storage-class", text},
		},
		Label: "Amazon S3", Example: "s3://bucket/path/", Help: "For another server that speaks S3, add ?endpoint=URL.",
		Advice: Advice{
			Login: "Check AWS_PROFILE or the access key, and that its policy allows s3:ListBucket on this prefix.",
			List:  "Allow s3:ListBucket on this prefix.",
			Read:  "Allow s3:GetObject, and kms:Decrypt if the bucket has a KMS key.",
			Write: "Allow s3:PutObject on this prefix.",
		},
	},
	{
		Scheme: GCS, Aliases: []string{"gcs"}, Driver: "gcs",
		Credentials: []string{"serviceAccountJson", "accessToken"},
		options: []option{
			{"endpoint", serverURL}, {"key-file", localFile}, {"anonymous", boolean}, {"billing-project", text},
			{"kms-key", text}, {"storage-class", text},
		},
		Label: "Google Cloud", Example: "gs://bucket/path/", Help: "A Cloud Storage bucket, or a folder in one.",
		Advice: Advice{
			Login: "Run `gcloud auth application-default login` or give a service account's key, and grant it roles/storage.objectViewer.",
			List:  "Grant storage.objects.list, as in roles/storage.objectViewer.",
			Read:  "Grant storage.objects.get, as in roles/storage.objectViewer.",
			Write: "Grant storage.objects.create, as in roles/storage.objectUser.",
		},
	},
	{
		Scheme: Azure, Aliases: []string{"azure"}, Driver: "azure",
		Credentials: []string{"connectionString", "accountKey", "sas", "tenantId", "clientId", "clientSecret"},
		options: []option{
			{"account", text}, {"endpoint", serverURL}, {"anonymous", boolean}, {"seek", boolean}, {"encryption-scope", text}, {"tier", text},
		},
		Label: "Azure Blob", Example: "az://container/path/?account=NAME", Help: "A container, or a folder in one.",
		Advice: Advice{
			Login: "Check the account and its key, that the SAS has not expired and allows l (list), or that the login is a Storage Blob Data Reader.",
			List:  "Give the SAS the l permission, or the login the role Storage Blob Data Reader.",
			Read:  "Give the SAS the r permission, or the login the role Storage Blob Data Reader.",
			Write: "Give the SAS the w permission, or the login the role Storage Blob Data Contributor.",
		},
	},
	{
		Scheme: SFTP, Driver: "sftp", Server: true,
		Credentials: []string{"password", "privateKey", "passphrase", "jumpPassword"},
		options: serverOptions(
			option{"key-file", localFile}, option{"known-hosts", localFile}, option{"host-key", text}, option{"ssh-config", boolean},
			option{"jump", hosts}, option{"jump-host-key", text}, option{"weak-crypto", boolean}),
		Label: "SFTP", Example: "sftp://user@host/outbox/", Help: "The host must be in known_hosts, or add ?host-key=SHA256:…",
		Advice: serverAdvice,
	},
	{
		Scheme: FTPS, Driver: "ftp", Server: true, Credentials: []string{"password"},
		options: serverOptions(option{"implicit", boolean}, option{"ca-file", localFile}),
		Label:   "FTPS", Example: "ftps://user@host/outbox/", Help: "FTP over TLS. For a server that starts with TLS, as on port 990, add ?implicit.",
		Advice: serverAdvice,
	},
	{
		Scheme: FTP, Driver: "ftp", Server: true, Credentials: []string{"password"}, options: serverOptions(),
		Label: "FTP", Example: "ftp://user@host/outbox/", Help: "Plain FTP, which hides neither the password nor the files.",
		Advice: serverAdvice,
	},
}

// serverOptions adds those that every file server takes.
func serverOptions(own ...option) []option {
	return append(own, option{"port", count}, option{"max-open", count}, option{"in-place", boolean}, option{"read-once", boolean})
}

var serverAdvice = Advice{
	Login: "Check the user's name, and its key or password, with the server's owner.",
	List:  "Ask the server's owner to let this user list the folder.",
	Read:  "Ask the server's owner to let this user read the files.",
	Write: "Ask the server's owner to let this user create, rename and delete files in the folder.",
}

// KindOf returns the kind of store that a scheme names, in any of its spellings.
// For any other text it returns the local disk's, whose Scheme is empty.
func KindOf(scheme string) *Kind {
	return Kinds[max(0, slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Scheme == scheme || slices.Contains(k.Aliases, scheme) }))]
}

// Schemes lists how the URLs of stores start, for a message.
func Schemes() string {
	var schemes []string
	for _, k := range Kinds[1:] {
		schemes = append(schemes, k.Scheme+"://")
	}
	last := len(schemes) - 1
	return strings.Join(schemes[:last], ", ") + " or " + schemes[last]
}

// An Opener opens one kind of store, and returns the key that the address has in it.
type Opener func(ctx context.Context, a Address, secrets map[string]string) (driver store.Store, key string, err error)

var openers = map[string]Opener{"": openLocal}

// Link makes a kind of store available. Only an init function may call it.
func Link(scheme string, open Opener) { openers[scheme] = open }

// Linked returns an error if this program cannot open the address.
func (a Address) Linked() error {
	if kind := KindOf(a.Scheme); openers[a.Scheme] == nil {
		return NotLinked(kind.Label, kind.Driver)
	}
	return nil
}

// NotLinked is the error for a store or destination whose driver was not imported.
func NotLinked(label, driver string) error {
	return fmt.Errorf(`this program has no driver for %s; add import _ "example.com/sluice/transfer/driver/%s"`, label, driver)
}
