package format

import (
	"fmt"
	"strings"
	"testing"
)

const (
	albLine = `h2 2026-03-01T10:00:00.186641Z app/shop/50dc 192.0.2.1:2817 10.0.0.1:80 0.000 0.012 0.000 200 201 34 366 ` +
		`"GET https://shop.example:443/?q=a HTTP/2.0" "Mozilla/5.0 (X11; Linux)" TLS_AES_128_GCM_SHA256 TLSv1.3 arn:tg "Root=1-5" "shop.example" "-" ` +
		`1 2026-03-01T09:59:59.364000Z "waf,forward" "-" "-"`
	albTail = ` "10.0.0.1:80 10.0.0.2:80" "502 201" "-" "-" TID_1 "-" "-" "-" 192.0.2.9`
	s3Line  = `79a5 photos [06/Feb/2026:00:00:38 +0000] 192.0.2.3 - 3E57 REST.GET.OBJECT a%20b.jpg "GET /a%20b.jpg HTTP/1.1" 404 NoSuchKey 113 - 7 - "-" "curl/8" - ` +
		`s9lz= SigV4 ECDHE AuthHeader photos.s3.example TLSv1.2 - Yes`
	combinedLine = `192.0.2.7 - ann [10/Oct/2026:13:55:36 -0700] "GET /a HTTP/1.1" 200 2326 "https://a.example/" "curl/8"`
	flowHeader   = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n"
	flowLine     = "2 012345678901 eni-0a1 10.0.0.1 10.0.0.2 20641 22 6 20 4249 1772359200 1772359260 ACCEPT OK"
	iisLog       = "#Software: IIS\r\n#Fields: date time cs-uri-stem cs(User-Agent) sc-status time-taken\r\n2026-03-01 10:00:00 /a \"odd+agent 200 15\r\n"
)

// named returns the values of a log's rows that are not null, as name:type=value.
func named(format, body string) (string, error) {
	text, err := table("a.log", []byte(body), &Options{Format: format})
	lines := strings.Split(text, "\n")
	var out strings.Builder
	for _, row := range lines[1:] {
		for i, value := range strings.Split(row, "|") {
			if value != "∅" {
				fmt.Fprintf(&out, "<%s=%s>", strings.Replace(strings.Split(lines[0], "|")[i], " ", ":", 1), value)
			}
		}
		out.WriteString("\n")
	}
	return out.String(), err
}

func TestLogFormats(t *testing.T) {
	for _, e := range []struct {
		name, format, body string
		want               []string
	}{
		{"fields", "alb", albLine, []string{
			"<type:text=h2><time:timestamptz=2026-03-01 10:00:00.186641+00:00><elb:text=app/shop/50dc><client_ip:text=192.0.2.1><client_port:integer=2817>",
			"<target_processing_time:decimal(18,3)=0.012>", "<elb_status_code:integer=200><target_status_code:integer=201><received_bytes:integer=34><sent_bytes:integer=366>",
			"<user_agent:text=Mozilla/5.0 (X11; Linux)>", "<matched_rule_priority:integer=1>", "<actions_executed:text=waf,forward>\n",
		}},
		{"later lines have more", "alb", albLine + "\n" + albLine + albTail + "\n" + albLine + albTail + ` "new one" 7` + "\n" + albLine, []string{
			"<target_status_code_list:text=502 201><conn_trace_id:text=TID_1><ip_address:text=192.0.2.9>\n", "<column35:text=new one><column36:text=7>\n<type",
		}},
		{"no target", "alb", `http 2026-03-01T10:00:00.1Z app/a/1 [2001:db8::1]:443 - -1 -1 -1 400 - 0 272 "- - - " "-" - - - "-"`, []string{
			"<client_ip:text=2001:db8::1><client_port:integer=443><request_processing_time:decimal(18,3)=-1.000>", "<request:text=- - - >\n",
		}},
		{"fields", "s3-access", s3Line, []string{
			"<bucket:text=photos><time:timestamptz=2026-02-06 00:00:38+00:00><remote_ip:text=192.0.2.3><request_id:text=3E57>", "<key:text=a%20b.jpg>",
			"<http_status:integer=404><error_code:text=NoSuchKey><bytes_sent:integer=113><total_time:integer=7><user_agent:text=curl/8><host_id:text=s9lz=>", "<acl_required:text=Yes>",
		}},
		{"bare quotes", "s3-access", strings.Replace(s3Line, `"curl/8"`, `""a "b" c\""`, 1), []string{`<user_agent:text="a "b" c\"><host_id`}},
		{"fields", "combined", combinedLine, []string{
			"<remote_addr:text=192.0.2.7><remote_user:text=ann><time:timestamptz=2026-10-10 20:55:36+00:00><request:text=GET /a HTTP/1.1><status:integer=200>" +
				"<body_bytes_sent:integer=2326><referer:text=https://a.example/><user_agent:text=curl/8>\n",
		}},
		{"escapes and extras", "combined", `::1 - Ann Lee [10/Oct/2026:13:55:36 +0000] "\x16\x03" 400 - "" "a \" \x22b\\" "10.0.0.1, 10.0.0.2" rt="0.1"`, []string{
			"<remote_user:text=Ann Lee>", `<request:text=\x16\x03><status:integer=400><user_agent:text=a " "b\><column10:text=10.0.0.1, 10.0.0.2><column11:text=rt="0.1">`,
		}},
		{"header", "vpc-flow", flowHeader + flowLine + "\n" + flowHeader + "2 1 eni-1 - - - - - - - 1772359200 1772359260 - NODATA\n", []string{
			"<version:integer=2><account_id:text=012345678901>", "<bytes:integer=4249><start:timestamptz=2026-03-01 10:00:00+00:00>", "<log_status:text=NODATA>",
		}},
		{"no header", "vpc-flow", flowLine, []string{"<dstport:integer=22>"}},
		{"custom", "vpc-flow", "reject-reason flow-direction tcp-flags\nbpa ingress 19\n", []string{"<reject_reason:text=bpa><flow_direction:text=ingress><tcp_flags:integer=19>"}},
		{"IIS", "w3c", iisLog, []string{`<date:date=2026-03-01><time:text=10:00:00><cs_uri_stem:text=/a><cs_user_agent:text="odd+agent><sc_status:integer=200><time_taken:integer=15>`}},
		{"CloudFront", "w3c", "#Version: 1.0\n#Fields: x-edge-location cs(Cookie) time-taken\nLAX1\ta b\t0.002\n", []string{"<cs_cookie:text=a b><time_taken:decimal(18,3)=0.002>"}},
		{"quotes", "w3c", "#Fields: a b\n\"x \"\"y\"\" z\" 1\n", []string{`<a:text=x "y" z><b:text=1>`}},
	} {
		got, err := named(e.format, e.body)
		for _, want := range e.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s, %s: %s is not in %s (%v)", e.format, e.name, want, got, err)
			}
		}
	}
}

func TestLogLinesThatDoNotFit(t *testing.T) {
	w3c, many := Options{Format: "w3c"}, strings.Repeat("/a 200\n", 50_000)
	check(t, "a.log", []example{
		{name: "fields change", opts: w3c, body: "#Fields: uri sc-status\n/a 200\n#Fields: uri sc-bytes\n/c 5120\n", want: "uri text|sc_status integer|sc_bytes integer\n/a|200|∅\n/c|∅|5120"},
		{name: "over batches", opts: w3c, body: "#Fields: uri sc-status\n" + many + "#Fields: sc-status uri\n404 /b", want: "uri text|sc_status integer\n" + strings.ReplaceAll(many, " ", "|") + "/b|404"},
		{name: "only a header", opts: w3c, body: "#Fields: sc-status\n", want: "sc_status integer"},
		{name: "other nulls", opts: Options{Format: "w3c", Null: []string{"0"}}, body: "#Fields: sc-status\n0\n", want: "sc_status integer\n∅"},
		{name: "no header", opts: w3c, body: "/a 200\n", fails: "line 1: no #Fields"},
		{name: "a field too many", opts: w3c, body: "#Fields: a b\n1 2 3\n", fails: "line 2: the line does not fit --format w3c: it has 3 fields"},
		{name: "not a number", opts: w3c, body: "#Fields: sc-bytes\n99999999999999999999\n", fails: "not a whole number"},
		{name: "too many fields", opts: w3c, body: "#Fields: " + strings.Repeat("a ", maxColumns+1), fails: "columns"},
		{name: "another log", opts: Options{Format: "alb"}, body: combinedLine, fails: "line 1: the line does not fit --format alb"},
		{name: "cut in a quote", opts: Options{Format: "combined"}, body: combinedLine[:len(combinedLine)-1], fails: "never closed"},
		{name: "cut early", opts: Options{Format: "s3-access"}, body: s3Line[:50], fails: "needs at least 18"},
		{name: "a virtual host first", opts: Options{Format: "combined"}, body: "shop.example:80 " + combinedLine, fails: "not a name"},
		{name: "read as a table on request", file: "E2.gz", opts: Options{Skip: 1, NoHeader: true}, body: gzipOf("#Fields: a b\nx\ty\n"), want: "column1 text|column2 text\nx|y"},
		{name: "shifted", opts: Options{Format: "s3-access"}, body: strings.Replace(s3Line, `"curl/8"`, `"a" "b"`, 1), fails: "shifted"},
	})
}

func TestTheFormatThatFitsIsNamed(t *testing.T) {
	for format, body := range map[string]string{
		"alb": albLine, "s3-access": s3Line, "combined": combinedLine, "vpc-flow": flowHeader + flowLine, "w3c": iisLog, "": "2026-03-01 10:00:00 INFO all is well",
	} {
		batches, notes, err := readAll("a.log", []byte(body+"\n"), nil)
		if err != nil || batches[0].Columns[0].Name != "line" || (format == "") != (len(notes) == 0) || format != "" && notes[0].Remedies[0].Value != format {
			t.Errorf("%s: got %v and %v", format, notes, err)
		}
		if _, _, err = readAll("2026-03-01-10-00-00-A1B2", []byte(body), nil); err == nil || !strings.Contains(err.Error(), "--format "+format) {
			t.Errorf("%s without an extension: got %v", format, err)
		}
		if _, notes, _ = readAll("a.log", []byte(body), &Options{Format: "lines"}); len(notes) > 0 {
			t.Errorf("%s as lines: got %v", format, notes)
		}
	}
}

func FuzzLogs(f *testing.F) {
	for _, line := range []string{albLine + albTail, s3Line, combinedLine, flowHeader + flowLine, iisLog} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		neverPanics(t, "a.log", body, nil)
		for _, format := range logFormats {
			neverPanics(t, "a.log", body, &Options{Format: string(format.kind)})
		}
	})
}
