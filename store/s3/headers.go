package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/rest"
)

const (
	metadataPrefix = "X-Amz-Meta-"
	// maxMetadataBytes is S3's limit, for the names and values of one file.
	maxMetadataBytes = 2 << 10
)

// writeHeader checks and spells the options that go with each new file.
func (o Options) writeHeader() (http.Header, error) {
	if o.KMSKey != "" {
		o.Encryption = cmp.Or(o.Encryption, "aws:kms")
	}
	encryption, badEncryption := oneOf("sse", o.Encryption, []string{"AES256", "aws:kms", "aws:kms:dsse"})
	acl, badACL := oneOf("acl", o.ACL, types.ObjectCannedACL("").Values())
	if err := cmp.Or(badEncryption, badACL); err != nil {
		return nil, err
	}
	if o.KMSKey != "" && encryption == "AES256" {
		return nil, errors.New("a KMS key does not go with sse=AES256; leave one of them out")
	}
	header := http.Header{}
	set(header, "X-Amz-Server-Side-Encryption", encryption)
	set(header, "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", o.KMSKey)
	set(header, "X-Amz-Acl", acl)
	set(header, "X-Amz-Storage-Class", strings.ToUpper(o.StorageClass)) // look-alikes have classes of their own
	return header, nil
}

// oneOf returns a choice in its own letter case, or "" for none.
func oneOf[S ~string](option, value string, choices []S) (string, error) {
	i := slices.IndexFunc(choices, func(choice S) bool { return strings.EqualFold(string(choice), value) })
	switch {
	case value == "":
		return "", nil
	case i < 0:
		return "", fmt.Errorf("%s is one of %s, not %q", option, choices, value)
	}
	return string(choices[i]), nil
}

// headerFor returns all that describes a new file.
func (s *Store) headerFor(key string, opts store.PutOptions) http.Header {
	h, header := opts.HeadersFor(key), maps.Clone(s.writeHeader)
	set(header, "Content-Type", h.ContentType)
	set(header, "Content-Encoding", h.ContentEncoding)
	set(header, "Content-Language", h.ContentLanguage)
	set(header, "Content-Disposition", h.ContentDisposition)
	set(header, "Cache-Control", h.CacheControl)
	for name, value := range rest.FitMetadata(h.Metadata, inMetadataName, maxMetadataBytes) {
		header.Set(metadataPrefix+name, value)
	}
	return header
}

func inMetadataName(_ int, c rune) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || strings.ContainsRune("!#$%&'*+-.^_`|~", c)
}

func set(header http.Header, name, value string) {
	if value != "" {
		header[name] = []string{value}
	}
}

// withHeader adds a header to a request of the SDK's.
func withHeader(header http.Header) sdkOption {
	return func(o *awss3.Options) {
		for name := range header {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(name, header.Get(name)))
		}
	}
}

// headersOf returns what a reply says of its file.
func headersOf(header http.Header) store.Headers {
	// Some servers keep aws-chunked, which told only how the file was uploaded.
	encodings := slices.DeleteFunc(strings.Split(header.Get("Content-Encoding"), ","), func(encoding string) bool {
		return strings.TrimSpace(encoding) == "aws-chunked"
	})
	h := store.Headers{
		ContentType: header.Get("Content-Type"), ContentEncoding: strings.TrimSpace(strings.Join(encodings, ",")),
		ContentLanguage: header.Get("Content-Language"), ContentDisposition: header.Get("Content-Disposition"),
		CacheControl: header.Get("Cache-Control"),
	}
	for full, values := range header {
		if name, ok := strings.CutPrefix(full, metadataPrefix); ok {
			if h.Metadata == nil {
				h.Metadata = map[string]string{}
			}
			value := strings.Join(values, ",")
			decoded, _ := new(mime.WordDecoder).DecodeHeader(value) // as S3 spells what is beyond ASCII
			h.Metadata[strings.ToLower(name)] = cmp.Or(decoded, value)
		}
	}
	return h
}

// headers asks for those of one version.
func (s *Store) headers(ctx context.Context, version store.Object) (*store.Headers, error) {
	req := request{method: http.MethodHead, key: version.Key, header: http.Header{"If-Match": {quote(version.ETag)}}}
	reply, err := s.sendForStored(ctx, req, version.Size)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return new(headersOf(reply.Header)), nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
