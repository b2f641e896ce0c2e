//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// rcloneURL is the bucket, on the remote that peerEnvironment defines.
const rcloneURL = "sim:" + bucketName + "/"

func peerEnvironment(endpoint string) []string {
	return []string{
		"S3_ENDPOINT_URL=" + endpoint, // for s5cmd
		"RCLONE_CONFIG_SIM_TYPE=s3", "RCLONE_CONFIG_SIM_PROVIDER=Minio", "RCLONE_CONFIG_SIM_ENDPOINT=" + endpoint,
		"RCLONE_CONFIG_SIM_ENV_AUTH=true", "RCLONE_CONFIG_SIM_LIST_VERSION=2",
		// These spare rclone a request for each file, and one for the bucket.
		"RCLONE_USE_SERVER_MODTIME=true", "RCLONE_S3_NO_CHECK_BUCKET=true",
	}
}

func rclone(setting string, args ...string) entrant {
	return entrant{name: "rclone, " + setting, args: append([]string{"rclone", "--quiet"}, args...)}
}

func s5cmd(setting string, args ...string) entrant {
	return entrant{name: strings.TrimSuffix("s5cmd, "+setting, ", "), args: append([]string{"s5cmd"}, args...)}
}

// duckDB runs SQL in a database, with s3:// pointed at the simulator. Its httpfs
// extension must be installed already: in the user's folder, or beside the program
// as conda-forge has it, unsigned.
func (r *race) duckDB(database string, threads int, sql string) entrant {
	httpfs := "httpfs"
	program, _ := exec.LookPath("duckdb")
	for _, folder := range []string{filepath.Join(os.Getenv("HOME"), ".duckdb"), filepath.Join(program, "../../duckdb")} {
		if found, _ := filepath.Glob(filepath.Join(folder, "extensions/*/*/httpfs.duckdb_extension")); len(found) > 0 {
			httpfs = found[len(found)-1]
		}
	}
	sql = fmt.Sprintf("%s LOAD '%s'; SET s3_endpoint = '%s'; SET s3_use_ssl = %t; SET ca_cert_file = '%s'; SET s3_url_style = 'path'; SET threads = %d; %s",
		noDownloads, httpfs, r.server.Listener.Addr(), !r.plain, r.certificateFile(), threads, sql)
	return entrant{name: fmt.Sprintf("DuckDB, %d threads", threads), args: []string{"duckdb", "-unsigned", "-list", "-noheader", database, sql}}
}

const noDownloads = "SET autoinstall_known_extensions = false;"

// query runs SQL outside a race, and returns what it prints.
func query(ctx context.Context, database, sql string) (string, error) {
	output, err := exec.CommandContext(ctx, "duckdb", "-no-init", "-list", "-noheader", database, noDownloads+sql).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("duckdb: %w: %s", err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// micromatchScript filters standard input by the globs in its arguments.
const micromatchScript = `
const [library, ...globs] = process.argv.slice(1);
const keys = require("fs").readFileSync(0, "utf8").trimEnd().split("\n");
console.log(require(library)(keys, globs, {dot: true}).join("\n"));`

// micromatch returns nothing unless Node finds the library, as it does through NODE_PATH.
func micromatch(ctx context.Context, keys string, globs []string) []entrant {
	library, err := exec.CommandContext(ctx, "node", "-p", `require.resolve("micromatch")`).Output()
	if err != nil {
		return nil
	}
	args := []string{"node", "-e", micromatchScript, strings.TrimSpace(string(library))}
	return []entrant{{name: "micromatch", args: append(args, globs...), stdin: keys}}
}
