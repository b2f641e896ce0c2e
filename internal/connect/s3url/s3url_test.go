package s3url

import (
	"testing"

	"example.com/sluice/internal/connect"
	"example.com/sluice/store/s3"
)

func TestOptionsOfLockedDownAccounts(t *testing.T) {
	const point, key = "arn:aws:s3:eu-west-1:111111111111:accesspoint/a", "arn:aws:kms:eu-west-1:111111111111:key/1"
	address, err := connect.Parse("s3://b/in/*.csv?access-point=" + point + "&sse=aws:kms&kms-key=" + key + "&acl=private&storage-class=GLACIER_IR&role=r&external-id=x&opaque-etags")
	want := s3.Options{
		AccessPoint: point, Encryption: "aws:kms", KMSKey: key, ACL: "private", StorageClass: "GLACIER_IR", RoleARN: "r", ExternalID: "x", OpaqueETags: true,
	}
	if got := Options(address, nil); err != nil || got != want || address.Glob != "*.csv" {
		t.Errorf("%+v, %v", got, err)
	}
}
