//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
)

// A logKind says how one service's logs are made, and how DuckDB best reads them.
type logKind struct {
	format, title, extension string
	// rows makes each file about as large, unpacked, as those of the other loads.
	rows int
	// opening, separator and closing stand around the rows.
	opening, separator, closing string
	// row returns one row, and the number that totals gives for it.
	row func(random *rand.Rand, at time.Time) (text string, total int64)
	// totals is an expression over columns from all along the row.
	totals string
	// query reads the files at %s, with the columns and types that sluice gives.
	query string
}

func logWorkloads() (list []workload) {
	for _, k := range []logKind{{
		format: "cloudtrail", title: "CloudTrail files", extension: ".json.gz", rows: 100,
		opening: `{"Records":[`, separator: ",", closing: "]}", row: cloudTrailEvent,
		totals: `epoch(eventTime)::BIGINT + length(eventName) + length(userIdentity->>'arn') + (requestParameters->>'maxResults')::INT + readOnly::INT`,
		query:  cloudTrailSQL,
	}, {
		format: "alb", title: "load balancer logs", extension: ".log.gz", rows: 200,
		separator: "\n", closing: "\n", row: loadBalancerLine,
		totals: `epoch_ms("time") // 1000 + client_port + (target_processing_time * 1000)::BIGINT + sent_bytes + length(user_agent) + length(conn_trace_id)`,
		query:  loadBalancerSQL,
	}} {
		list = append(list, workload{
			name: "load-" + k.format, about: "`load`, 2,000 gzip " + k.title + " into DuckDB", needs: "duckdb", prepare: k.prepare,
		})
	}
	return list
}

// DuckDB is told the types, which spares it a pass to guess them.
const (
	cloudTrailSQL = `SELECT unnest(Records, max_depth := 2), filename FROM read_json('%s', filename = true, format = 'newline_delimited', columns = {Records: 'STRUCT(
		eventVersion TEXT, userIdentity JSON, eventTime TIMESTAMPTZ, eventSource TEXT, eventName TEXT, awsRegion TEXT, sourceIPAddress TEXT,
		userAgent TEXT, errorCode TEXT, errorMessage TEXT, requestParameters JSON, responseElements JSON, additionalEventData JSON, requestID TEXT,
		eventID TEXT, readOnly BOOLEAN, resources JSON, eventType TEXT, apiVersion TEXT, managementEvent BOOLEAN, recipientAccountId TEXT,
		serviceEventDetails JSON, sharedEventID TEXT, vpcEndpointId TEXT, vpcEndpointAccountId TEXT, eventCategory TEXT,
		sessionCredentialFromConsole TEXT, tlsDetails JSON)[]'})`
	loadBalancerSQL = `SELECT * EXCLUDE (client, target), split_part(client, ':', 1) AS client_ip, split_part(client, ':', 2)::BIGINT AS client_port,
		split_part(target, ':', 1) AS target_ip, split_part(target, ':', 2)::BIGINT AS target_port
		FROM read_csv('%s', filename = true, delim = ' ', quote = '"', escape = '\', nullstr = '-', header = false, auto_detect = false, columns = {
		type: 'TEXT', "time": 'TIMESTAMPTZ', elb: 'TEXT', client: 'TEXT', target: 'TEXT', request_processing_time: 'DECIMAL(18,3)',
		target_processing_time: 'DECIMAL(18,3)', response_processing_time: 'DECIMAL(18,3)', elb_status_code: 'BIGINT', target_status_code: 'BIGINT',
		received_bytes: 'BIGINT', sent_bytes: 'BIGINT', request: 'TEXT', user_agent: 'TEXT', ssl_cipher: 'TEXT', ssl_protocol: 'TEXT',
		target_group_arn: 'TEXT', trace_id: 'TEXT', domain_name: 'TEXT', chosen_cert_arn: 'TEXT', matched_rule_priority: 'BIGINT',
		request_creation_time: 'TIMESTAMPTZ', actions_executed: 'TEXT', redirect_url: 'TEXT', error_reason: 'TEXT', target_port_list: 'TEXT',
		target_status_code_list: 'TEXT', classification: 'TEXT', classification_reason: 'TEXT', conn_trace_id: 'TEXT'})`
)

func (k logKind) prepare(_ context.Context, r *race) error {
	files := make([]s3sim.File, r.scaled(variants))
	const copies = 2000 / variants
	random := rand.New(rand.NewPCG(1, 2))
	var total int64
	for i := range files {
		rows := make([]string, k.rows)
		for row := range rows {
			var n int64
			rows[row], n = k.row(random, time.Unix(1767225600+int64(300*i+row), random.Int64N(1e9)).UTC())
			total += copies * n
		}
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprint(w, k.opening, strings.Join(rows, k.separator), k.closing)
		w.Close()
		files[i].Body = packed.Bytes()
	}
	count := len(files) * copies
	r.bucket.Generate(count, treeKeys(count, 20, k.extension), files...)

	r.check = func(ctx context.Context, p product) error {
		return checkQuery(ctx, filepath.Join(p.dir, "out.duckdb"), "SELECT count(*), sum("+k.totals+") FROM logs", fmt.Sprint(count*k.rows, "|", total))
	}
	source := bucketURL + "orders/**/*" + k.extension
	r.ours, r.target = r.sluiceWith("load", source, "--format", k.format, "--to", "out.duckdb", "--table", "logs"), target{speedup: 2}
	for _, threads := range []int{64, 128} {
		r.rivals = append(r.rivals, r.duckDB("out.duckdb", threads, "CREATE TABLE logs AS "+fmt.Sprintf(k.query, source)))
	}
	return nil
}

func oneOf(random *rand.Rand, values ...string) string { return values[random.IntN(len(values))] }

func randomUUID(random *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Int64N(1<<48))
}

func cloudTrailEvent(random *rand.Rand, at time.Time) (text string, total int64) {
	service, action, _ := strings.Cut(oneOf(random, "ec2:DescribeInstances", "s3:GetBucketAcl", "sts:AssumeRole", "kms:Decrypt", "logs:CreateLogStream"), ":")
	role, results, readOnly := oneOf(random, "deploy", "reporting", "checkout-service", "backup"), random.IntN(1000), random.IntN(2)
	arn := fmt.Sprintf("arn:aws:sts::123456789012:assumed-role/%s/i-%08x", role, random.IntN(50))
	principal := fmt.Sprintf("AROA%017X", crc32.ChecksumIEEE([]byte(role)))
	text = fmt.Sprintf(`{"eventVersion":"1.09","userIdentity":{"type":"AssumedRole","principalId":"%[1]s:session","arn":%[2]q,"accountId":"123456789012",`+
		`"accessKeyId":"TEST%016[3]X","sessionContext":{"sessionIssuer":{"type":"Role","principalId":%[1]q,"arn":"arn:aws:iam::123456789012:role/%[4]s",`+
		`"accountId":"123456789012","userName":%[4]q},"attributes":{"creationDate":%[5]q,"mfaAuthenticated":"false"}}},"eventTime":%[5]q,`+
		`"eventSource":"%[6]s.amazonaws.com","eventName":%[7]q,"awsRegion":"eu-west-1","sourceIPAddress":"192.0.2.%[8]d",`+
		`"userAgent":"aws-sdk-go-v2/1.30.%[9]d os/linux lang/go#1.23 md/GOARCH#amd64 api/%[6]s#1.58.0",`+
		`"requestParameters":{"maxResults":%[10]d,"filterSet":{"items":[{"name":"tag:team","values":[%[4]q]}]}},"responseElements":null,`+
		`"requestID":%[11]q,"eventID":%[12]q,"readOnly":%[13]t,"resources":[{"accountId":"123456789012","ARN":"arn:aws:%[6]s:eu-west-1:123456789012:%[4]s"}],`+
		`"eventType":"AwsApiCall","managementEvent":true,"recipientAccountId":"123456789012","eventCategory":"Management",`+
		`"tlsDetails":{"tlsVersion":"TLSv1.3","cipherSuite":"TLS_AES_128_GCM_SHA256","clientProvidedHostHeader":"%[6]s.eu-west-1.amazonaws.com"}}`,
		principal, arn, random.Uint64(), role, at.Format(time.RFC3339), service, action, random.IntN(256), random.IntN(4), results,
		randomUUID(random), randomUUID(random), readOnly == 1)
	return text, at.Unix() + int64(len(action)+len(arn)+results+readOnly)
}

func loadBalancerLine(random *rand.Rand, at time.Time) (text string, total int64) {
	const layout = "2006-01-02T15:04:05.000000Z"
	port, millis, sent := 1024+random.IntN(60000), random.IntN(900), random.IntN(100_000)
	agent := oneOf(random, "curl/8.5.0", "okhttp/4.12.0", "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36")
	connection := fmt.Sprintf("TID_%016x%016x", random.Uint64(), random.Uint64())
	text = fmt.Sprintf(`h2 %[1]s app/shop/50dc6c495c0c9188 198.51.100.%[2]d:%[3]d 10.0.0.%[4]d:8080 0.001 0.%03[5]d 0.000 %[6]s %[6]s %[7]d %[8]d `+
		`"GET https://shop.example:443/%[9]s/%[10]d HTTP/2.0" %[11]q TLS_AES_128_GCM_SHA256 TLSv1.3 `+
		`arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/shop/73e2d6bc24d8a067 "Root=1-%08[12]x-%016[13]x%08[14]x" "shop.example" `+
		`"session-reused" 1 %[15]s "waf,forward" "-" "-" "10.0.0.%[4]d:8080" "%[6]s" "-" "-" %[16]s`,
		at.Format(layout), random.IntN(256), port, random.IntN(8), millis, oneOf(random, "200", "200", "200", "304", "404"), random.IntN(2000), sent,
		oneOf(random, "products", "cart", "api/v2/orders"), random.IntN(1e6), agent, at.Unix(), random.Uint64(), random.Uint32(),
		at.Add(-time.Duration(millis)*time.Millisecond).Format(layout), connection)
	return text, at.Unix() + int64(port+millis+sent+len(agent)+len(connection))
}
