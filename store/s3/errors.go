package s3

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/aws/smithy-go"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/rest"
)

// maxErrorBytes is many times the size of S3's error documents.
const maxErrorBytes = 64 << 10

// A replyError is a server's refusal. It keeps no other part of the reply,
// which can quote the request's signature and token.
type replyError struct {
	Code    string
	Message string
	Region  string

	status int
	date   string
	kind   error
	remedy string
}

func readReplyError(reply *http.Response) *replyError {
	e := &replyError{status: reply.StatusCode, date: reply.Header.Get("Date")}
	var document io.Reader = reply.Body
	if isGzip(reply) {
		if unpacked, err := gzip.NewReader(document); err == nil {
			document = unpacked
		}
	}
	body, _ := io.ReadAll(io.LimitReader(document, maxErrorBytes))
	_ = xml.Unmarshal(body, e) // HEAD replies and proxies have only a status
	e.Region = cmp.Or(reply.Header.Get("X-Amz-Bucket-Region"), e.Region)
	return e
}

func (e *replyError) Unwrap() error { return e.kind }

func (e *replyError) Error() string {
	text := cmp.Or(e.Code, fmt.Sprint("HTTP ", e.status, " ", http.StatusText(e.status)))
	if e.Message != "" {
		text += ": " + strings.TrimSuffix(e.Message, ".")
	}
	text = fmt.Sprintf("%.500s", strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
	if e.kind != nil {
		text = e.kind.Error() + " (" + text + ")"
	}
	if e.remedy != "" {
		text += "; " + e.remedy
	}
	return text
}

// movedFrom reports whether the request failed for being sent to this region.
func (e *replyError) movedFrom(region string) bool {
	return e.Region != "" && e.Region != region && e.status <= http.StatusBadRequest
}

// refused reports whether err is a reply with this status.
func refused(err error, status int) bool {
	reply, ok := errors.AsType[*replyError](err)
	return ok && reply.status == status
}

// hasCode reports whether err is a reply with this code.
func hasCode(err error, code string) bool {
	reply, ok := errors.AsType[*replyError](err)
	return ok && reply.Code == code
}

// explain strips the SDK's wrapping from an error, and adds its kind and remedy.
func (s *Store) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if explained, ok := errors.AsType[credentialsError](err); ok {
		return explained
	}
	if reply, ok := errors.AsType[*replyError](err); ok {
		return s.explainReply(ctx, *reply)
	}
	if inside, ok := errors.AsType[smithy.APIError](err); ok { // copies and completions can fail inside a 200
		return s.explainReply(ctx, replyError{Code: inside.ErrorCode(), Message: inside.ErrorMessage(), status: http.StatusOK})
	}
	if broken, ok := errors.AsType[*url.Error](err); ok {
		return explainConnection(broken)
	}
	if garbled, ok := errors.AsType[*smithy.DeserializationError](err); ok {
		return fmt.Errorf("%w: the reply is cut short or garbled: %w", store.ErrTransient, garbled.Err)
	}
	return err
}

func explainConnection(err *url.Error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; if the server has a private authority, name its certificate in AWS_CA_BUNDLE", err)
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return fmt.Errorf("%s does not speak TLS; try http:// in the endpoint", err.URL)
	}
	return fmt.Errorf("%w; check the endpoint and the network", err)
}

func (s *Store) explainReply(ctx context.Context, e replyError) error {
	if e.remedy, e.kind = classifyCode(e.Code); e.kind == nil && e.remedy == "" {
		e.remedy, e.kind = classifyStatus(e.status)
	}
	switch {
	case e.Code == "ExpiredToken" && s.credentials.renew(ctx):
		e.kind = store.ErrTransient
	case errors.Is(e.kind, store.ErrDenied) && s.credentials.roleIsLate():
		e.kind, e.remedy = store.ErrTransient, "the instance metadata service fails to give credentials"
	case errors.Is(e.kind, store.ErrDenied) && e.remedy == "":
		e.remedy = s.deniedRemedy()
	}
	return &e
}

func (s *Store) deniedRemedy() string {
	switch {
	case s.opts.Anonymous:
		return "the bucket does not allow this anonymously, so give credentials"
	case s.credentials.anonymous():
		return "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	}
	return checkPolicy
}

const (
	checkPolicy = "check that the policy allows this, that the URL is inside any prefix that it names, and whether the requester must pay"
	// checkWritePolicy follows it for a write.
	checkWritePolicy = ". If it demands encryption or an ACL, add ?sse=AES256, ?kms-key=KEY or ?acl=bucket-owner-full-control to the URL"
)

func classifyCode(code string) (remedy string, kind error) {
	switch code {
	case "NoSuchBucket":
		return "check the bucket's name and the endpoint", store.ErrNotFound
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken":
		return "check the access key, its secret and token, and that they are for this endpoint", store.ErrDenied
	case "ExpiredToken", "TokenRefreshRequired":
		return "sign in again", store.ErrDenied
	case "RequestTimeTooSkewed":
		return "set this machine's clock", store.ErrDenied
	case "AccessDenied":
		return "", store.ErrDenied
	case "AccessControlListNotSupported":
		return "take acl out of the URL", nil
	case "InvalidObjectState":
		return "restore it with `aws s3api restore-object` and run again, or leave it out", store.ErrArchived
	case "PreconditionFailed":
		return "", store.ErrChanged
	case "KeyTooLongError", "InvalidObjectName", "InvalidURI", "ObjectParentIsFile", "ExistingObjectIsDirectory",
		"DirectoryObjectContainsData", "XMinioInvalidObjectName", "XMinioInvalidResourceName", "XMinioParentIsObject":
		return "", store.ErrBadKey
	case "SlowDown", "Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequests":
		return "", store.ErrThrottled
	case "InternalError", "ServiceUnavailable", "RequestTimeout", "OperationAborted", "IncompleteBody", "BadDigest",
		"XAmzContentSHA256Mismatch", "ConditionalRequestConflict", "NoSuchUpload":
		return "", store.ErrTransient
	}
	return "", nil
}

func classifyStatus(status int) (remedy string, kind error) {
	if status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		return "the bucket is served elsewhere, so check the endpoint and region", nil
	}
	return "", rest.StatusKind(status)
}
