package sftp

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/testkit/servers"
)

// This is the package's only test, since ServeOthers cannot be undone.
func TestServiceGetsNoHelpFromItsOwnSettings(t *testing.T) {
	if connect.ServesOthers() {
		t.Skip("it has run in this process already")
	}
	server, home := servers.StartOddSFTP(t, servers.SFTPOddities{}), t.TempDir()
	jump := servers.StartOddSFTP(t, servers.SFTPOddities{Password: "gate", ForwardsTo: server.Host})
	host, port, _ := net.SplitHostPort(server.Host)
	for name, value := range map[string]string{"HOME": home, "SSH_AUTH_SOCK": "", "SLUICE_SFTP_HOST": "", "SLUICE_SFTP_PASSWORD": server.Password} {
		t.Setenv(name, value)
	}
	if os.Mkdir(home+"/.ssh", 0o700) != nil || os.WriteFile(home+"/.ssh/config", []byte("Host *\n User configured\n"), 0o600) != nil {
		t.Fatal("cannot write the settings")
	}
	direct := fmt.Sprintf("sftp://%s/?port=%s&host-key=%s", host, port, server.HostKey)
	through := direct + "&jump=guard@" + jump.Host + "&jump-host-key=" + jump.HostKey + "&jumpPassword=gate"
	want := func(url, words string, found bool) {
		t.Helper()
		address, err := connect.Parse(url)
		if err != nil {
			t.Fatal(err)
		}
		place, err := connect.Open(t.Context(), address, nil)
		got := fmt.Sprint(err)
		if err == nil {
			got = "opened " + place.Store.ID("")
			place.Store.Close()
		}
		if strings.Contains(got, words) != found {
			t.Errorf("%s gives %s", address, got)
		}
	}
	want(direct, "opened sftp://configured@"+server.Host+"/", true)
	want(direct+"&ssh-config=false", "configured", false)
	want(through, "opened", true)

	connect.ServeOthers()
	want(direct, "opened", true)
	want(direct, "configured", false)
	want(direct+"&ssh-config", "does not read", true)
	want(through, "no key or password", true)
	want(through+"&password="+server.Password, "opened", true)
}
