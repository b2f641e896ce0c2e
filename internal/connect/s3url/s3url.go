// Package s3url reads an s3:// address, for the store and for the queue of its events.
package s3url

import (
	"example.com/sluice/internal/connect"
	"example.com/sluice/store/s3"
)

// Options returns the driver's options. Credentials override those in the URL.
func Options(a connect.Address, credentials map[string]string) s3.Options {
	secrets := a.Secrets(credentials)
	return s3.Options{
		Endpoint: a.Options["endpoint"], Region: a.Options["region"], Profile: a.Options["profile"], RoleARN: a.Options["role"],
		Anonymous: a.IsSet("anonymous"), RequesterPays: a.IsSet("requester-pays"), VirtualHosted: a.IsSet("virtual-hosted"), Seek: a.Seek(),
		OpaqueETags: a.IsSet("opaque-etags"), ExternalID: a.Options["external-id"], AccessPoint: a.Options["access-point"],
		Encryption: a.Options["sse"], KMSKey: a.Options["kms-key"], ACL: a.Options["acl"], StorageClass: a.Options["storage-class"],
		AccessKeyID: secrets["accessKeyId"], SecretAccessKey: secrets["secretAccessKey"], SessionToken: secrets["sessionToken"],
	}
}
