package servers

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var vsftpd shared[FTPFolder]

// VSFTPD returns a new, empty folder for the user anonymous. The server has no
// MLSD, hides names that start with a dot, demands that transfers resume their
// TLS session, and allows five connections.
func VSFTPD(t testing.TB) FTPFolder {
	t.Helper()
	program := Program(t, "vsftpd")
	f := vsftpd.get(t, func() (f FTPFolder, err error) {
		dir, dirErr := tempFolder("vsftpd")
		port, portErr := freePort()
		if err := errors.Join(dirErr, portErr); err != nil {
			return f, err
		}
		f = FTPFolder{Host: "127.0.0.1:" + port, Dir: filepath.Join(dir, "root"), Certificate: filepath.Join(dir, "server.pem")}
		settings := append(strings.Fields(`listen=YES listen_address=127.0.0.1 run_as_launching_user=YES seccomp_sandbox=NO isolate=NO isolate_network=NO
			anonymous_enable=YES ftp_username=nobody write_enable=YES anon_upload_enable=YES anon_mkdir_write_enable=YES anon_other_write_enable=YES
			anon_world_readable_only=NO ssl_enable=YES allow_anon_ssl=YES force_anon_data_ssl=YES require_ssl_reuse=YES max_per_ip=5`),
			"listen_port="+port, "anon_root="+f.Dir, "rsa_cert_file="+f.Certificate, "")
		config := filepath.Join(dir, "config")
		if err := errors.Join(os.Mkdir(f.Dir, 0o755), writeCertificate(f.Certificate), os.WriteFile(config, []byte(strings.Join(settings, "\n")), 0o600)); err != nil {
			return f, err
		}
		return f, launch(exec.Command(program, config), syscall.SIGKILL, listening(port))
	})
	f = f.below(t)
	f.Path = f.Dir // it is not confined to its root
	return f
}
