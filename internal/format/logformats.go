package format

import (
	"bytes"
	"strings"
	"sync"
	"unicode"

	"example.com/sluice/internal/column"
)

// A logFormat describes a log whose fields are separated by spaces.
type logFormat struct {
	// fields are names, each with a [logType] after a colon unless it is text. A
	// line has them in this order, unless a header line gives another.
	fields string
	// required is the number of fields that the format has always had.
	required int
	quoting  quoting
}

// A quoting says how a quote inside a quoted field is written.
type quoting int

const (
	backslashed quoting = iota // \" or \x22
	doubled                    // ""
	unescaped                  // as it is
)

// logFormats are from each service's own documentation.
var logFormats = [...]struct {
	kind kind
	logFormat
}{
	{albKind, logFormat{required: 15, fields: `type:word time:iso elb:word client:address target:address
		request_processing_time:seconds target_processing_time:seconds response_processing_time:seconds
		elb_status_code:integer target_status_code:integer received_bytes:integer sent_bytes:integer request user_agent
		ssl_cipher:word ssl_protocol:word target_group_arn trace_id domain_name chosen_cert_arn matched_rule_priority:integer
		request_creation_time:iso actions_executed redirect_url error_reason target_port_list target_status_code_list
		classification classification_reason conn_trace_id transformed_host transformed_uri request_transform_status ip_address`}},
	{s3AccessKind, logFormat{required: 18, quoting: unescaped, fields: `bucket_owner:word bucket:word time:clf remote_ip:word requester:word
		request_id:word operation:word key request_uri http_status:integer error_code:word bytes_sent:integer object_size:integer
		total_time:integer turn_around_time:integer referer user_agent version_id:word host_id:word signature_version:word cipher_suite:word
		authentication_type:word host_header tls_version access_point_arn acl_required source_region`}},
	{combinedKind, logFormat{required: 7, fields: `remote_addr:word ident:word remote_user:user time:clf request status:integer
		body_bytes_sent:integer referer user_agent`}},
	// The default format is the required fields. The rest come only under a header.
	{vpcFlowKind, logFormat{required: 14, fields: `version:integer account_id interface_id srcaddr dstaddr srcport:integer dstport:integer
		protocol:integer packets:integer bytes:integer start:unix end:unix action log_status
		vpc_id subnet_id instance_id tcp_flags:integer type pkt_srcaddr pkt_dstaddr region az_id flow_direction traffic_path:integer`}},
	// CloudFront's and IIS's fields that are not text. A header is always needed.
	{w3cKind, logFormat{quoting: doubled, fields: `date:date sc_status:integer sc_substatus:integer sc_win32_status:integer sc_bytes:integer
		cs_bytes:integer c_port:integer s_port:integer time_taken:number time_to_first_byte:number sc_content_len:integer
		sc_range_start:integer sc_range_end:integer`}},
}

// A logType says how a field is written.
type logType int

const (
	anyText     logType = iota
	bareWord            // text that is never in quotes, so a quote shows that fields have shifted
	userName            // text that may have spaces, up to a time in brackets
	hostAndPort         // which gives two columns
	wholeNumber
	anyNumber
	seconds // to the millisecond
	isoDate
	isoTime
	clfTime // [10/Oct/2000:13:55:36 -0700]
	unixTime
)

var logTypes = [...]struct {
	name, what string
	declared   column.Type
}{
	anyText:     {"", "text", column.Type{Kind: column.Text}},
	bareWord:    {"word", "a word", column.Type{Kind: column.Text}},
	userName:    {"user", "a name", column.Type{Kind: column.Text}},
	hostAndPort: {"address", "an address and port", column.Type{Kind: column.Text}},
	wholeNumber: {"integer", "a whole number", column.Type{Kind: column.Integer}},
	anyNumber:   {"number", "a number", column.Type{}},
	seconds:     {"seconds", "a number", column.Type{Kind: column.Decimal, Precision: 18, Scale: 3}},
	isoDate:     {"date", "a date", column.Type{Kind: column.Date}},
	isoTime:     {"iso", "a time", column.Type{Kind: column.TimestampTZ}},
	clfTime:     {"clf", "a time in brackets", column.Type{Kind: column.TimestampTZ}},
	unixTime:    {"unix", "a time in seconds", column.Type{Kind: column.TimestampTZ}},
}

type logField struct {
	name string
	of   logType
}

// knownLogFields has the parsed fields of each of logFormats.
var knownLogFields = sync.OnceValue(func() map[kind][]logField {
	known := map[kind][]logField{}
	for _, format := range logFormats {
		for text := range strings.FieldsSeq(format.fields) {
			name, typeName, _ := strings.Cut(text, ":")
			field := logField{name: name}
			for logTypes[field.of].name != typeName {
				field.of++
			}
			known[format.kind] = append(known[format.kind], field)
		}
	}
	return known
})

// logColumnName turns cs(User-Agent) into cs_user_agent, which SQL takes without quotes.
func logColumnName(field string) string {
	words := strings.FieldsFunc(field, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ToLower(strings.Join(words, "_"))
}

// logFormatOf returns the format that the first line of a file fits, unless the user has named one.
func (r *Reader) logFormatOf(head []byte) kind {
	if r.kind != "" {
		return ""
	}
	head = bytes.TrimLeft(bytes.TrimPrefix(head, []byte("\uFEFF")), "\r\n")
	if bytes.HasPrefix(head, []byte("#")) {
		_, names, found := bytes.Cut(head, []byte(w3cFields))
		if end, _, _ := endOfLine(names, 0, true); found && !bytes.Contains(names[:end], []byte(",")) { // as Exchange's CSV has
			return w3cKind
		}
		return ""
	}
	end, _, _ := endOfLine(head, 0, true)
	const fewestSpaces = 2
	if bytes.Count(head[:end], []byte(" ")) < fewestSpaces {
		return ""
	}
	if bytes.Contains(head[:end], []byte("srcaddr")) && isFlowHeader(head[:end]) {
		return vpcFlowKind
	}
	b := &column.Batch{Data: head[:end:end]}
	for _, format := range logFormats {
		line := logLine{logFormat: format.logFormat, fields: defaultLogFields(format.kind, format.logFormat)}
		if format.required > 0 && line.split(b, cell(0, end)) == "" && (format.kind != vpcFlowKind || bytes.Contains(head[:end], []byte(" eni-"))) {
			return format.kind
		}
	}
	return ""
}

// defaultLogFields are those of a line that no header describes.
func defaultLogFields(k kind, format logFormat) []logField {
	fields := knownLogFields()[k]
	if k == vpcFlowKind || k == w3cKind {
		return fields[:format.required]
	}
	return fields
}
