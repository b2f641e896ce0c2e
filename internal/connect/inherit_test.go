package connect

import (
	"reflect"
	"testing"
)

func TestAFolderInheritsALoginOnlyOnTheSameServerOrBucket(t *testing.T) {
	const server, bucket = "sftp://u:pw@h:22/in?host-key=K&read-once", "s3://b/in?profile=p&sse=AES256&storage-class=GLACIER"
	for _, c := range []struct{ other, folder, want string }{
		{server, "sftp://u@h:22/done", "sftp://u:pw@h:22/done?host-key=K"},
		{server, "sftp://u@h:22/done?host-key=K", "sftp://u:pw@h:22/done?host-key=K"},
		{bucket, "s3://b/done", "s3://b/done?profile=p&sse=AES256"},
		{bucket, "s3://b/done?storage-class=STANDARD_IA", "s3://b/done?profile=p&sse=AES256&storage-class=STANDARD_IA"},
		{other: server, folder: "sftp://u@h:23/done"},
		{other: server, folder: "sftp://u@elsewhere:22/done"},
		{other: server, folder: "sftp://v@h:22/done"},
		{other: server, folder: "sftp://u:own@h:22/done"},
		{other: server, folder: "ftp://u@h:22/done"},
		{other: server, folder: "done"},
		{other: bucket, folder: "s3://mine/done"},
		{other: bucket, folder: "s3://b/done?role=r"},
		{other: bucket, folder: "s3://b/done?endpoint=http://127.0.0.1:1"},
	} {
		parse := func(url string) Address {
			a, err := ParseFolder(url)
			if err != nil {
				t.Fatal(err)
			}
			return a
		}
		if c.want == "" {
			c.want = c.folder
		}
		if got := parse(c.folder).Inherit(parse(c.other)); !reflect.DeepEqual(got, parse(c.want)) {
			t.Errorf("%s beside %s is %s with %v, want %s", c.folder, c.other, got, got.secrets, c.want)
		}
	}
}
