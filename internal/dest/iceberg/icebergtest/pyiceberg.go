package icebergtest

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"example.com/sluice/internal/testkit/servers"
)

// interpreter runs each request's code with `catalog` open, and replies with what it printed.
const interpreter = `
import contextlib, datetime, decimal, io, json, logging, sys, traceback, urllib.parse, warnings
import pyarrow as pa
from pyiceberg.catalog import load_catalog

warnings.simplefilter("ignore")
logging.disable()

def connect(url):
    where, _, query = url.removeprefix("iceberg:").partition("?")
    options = dict(urllib.parse.parse_qsl(query))
    settings = {"s3.region": "us-east-1", "client.region": "us-east-1"}
    if "endpoint" in options:
        settings["s3.endpoint"] = options["endpoint"]
    if "://" in where:
        signing = {"rest.sigv4-enabled": "true", "rest.signing-name": "s3", "rest.signing-region": "us-east-1"}
        return load_catalog("default", type="rest", uri=where, warehouse=options["warehouse"], **signing, **settings)
    return load_catalog("default", type="sql", uri=f"sqlite:///{where}/catalog.db", warehouse=options.get("warehouse", "file://" + where), **settings)

for line in sys.stdin:
    request, printed, error = json.loads(line), io.StringIO(), ""
    try:
        with contextlib.redirect_stdout(printed):
            exec(request["code"], globals() | {"catalog": connect(request["url"]), "name": request["table"]})
    except Exception:
        error = traceback.format_exc()
    print(json.dumps({"printed": printed.getvalue(), "error": error}), flush=True)
`

// python is started once, since importing pyiceberg takes seconds. It ends when this process does.
var python struct {
	sync.Mutex
	requests io.Writer
	replies  *json.Decoder
}

// PyIceberg runs Python in which `catalog` is pyiceberg's for a destination's
// URL, `name` is the table's and `pa` is pyarrow. It returns what that printed.
func PyIceberg(t testing.TB, url, table, code string) string {
	t.Helper()
	program := servers.Program(t, "python-iceberg")
	python.Lock()
	defer python.Unlock()
	if python.requests == nil {
		if err := startPython(program); err != nil {
			t.Fatal(err)
		}
	}
	var reply struct{ Printed, Error string }
	err := json.NewEncoder(python.requests).Encode(map[string]string{"url": url, "table": table, "code": code})
	if err == nil {
		err = python.replies.Decode(&reply)
	}
	if err != nil || reply.Error != "" {
		t.Fatalf("pyiceberg: %v\n%s", err, reply.Error)
	}
	return strings.TrimSpace(reply.Printed)
}

func startPython(program string) error {
	cmd := exec.Command(program, "-c", interpreter)
	// Each catalog names its own endpoint. This one is for a request that would go elsewhere.
	cmd.Env, cmd.Stderr = append(servers.AWSEnvironment("http://127.0.0.1:1"), "HOME="+os.TempDir()), os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		python.requests, python.replies = requests, json.NewDecoder(bufio.NewReader(replies))
	}
	return err
}
