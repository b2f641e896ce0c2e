package s3

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/sluice/store"
)

const sampleListing = `<?xml version="1.0" encoding="UTF-8"?>
<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><Name>b</Name><Prefix/>` +
	`<NextContinuationToken>1u+e/G=</NextContinuationToken><IsTruncated>true</IsTruncated>` +
	`<Contents><Key>q1+plan%2B.csv</Key><LastModified>2026-01-02T03:04:05.678Z</LastModified><ETag>&quot;abc&quot;</ETag>` +
	`<ChecksumAlgorithm>CRC32</ChecksumAlgorithm><Size>42</Size><Owner><ID>7</ID></Owner><StorageClass>GLACIER</StorageClass></Contents>` +
	`<CommonPrefixes><Prefix>r%3D1/</Prefix></CommonPrefixes><EncodingType>url</EncodingType></ListBucketResult>`

func TestDecodePage(t *testing.T) {
	want := store.Page{
		Objects: []store.Object{{Key: "q1 plan+.csv", Size: 42, ModTime: time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC), ETag: "abc"}},
		Folders: []string{"r=1/"},
		Next:    "1u+e/G=",
	}
	for name, body := range map[string]string{
		"plain":     sampleListing,
		"comment":   strings.Replace(sampleListing, "<Contents>", "<!-- <Contents> --><Contents>", 1),
		"CDATA":     strings.Replace(sampleListing, "q1+plan", "<![CDATA[q1+plan]]>", 1),
		"attribute": strings.Replace(sampleListing, "<Contents>", `<Contents xmlns="">`, 1),
		"spaces":    strings.Replace(sampleListing, "true", " true ", 1),
	} {
		if got, err := decodePage([]byte(body)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestKeysAreDecodedOnlyIfTheServerEncodedThem(t *testing.T) {
	page, err := decodePage([]byte(strings.Replace(sampleListing, "<EncodingType>url</EncodingType>", "", 1)))
	if err != nil || page.Objects[0].Key != "q1+plan%2B.csv" {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestEveryTruncationIsTransient(t *testing.T) {
	for length := range len(sampleListing) {
		if _, err := decodePage([]byte(sampleListing[:length])); !errors.Is(err, store.ErrTransient) {
			t.Fatalf("the first %d bytes give %v", length, err)
		}
	}
}

func TestOtherRepliesAreNotEmptyListings(t *testing.T) {
	for body, want := range map[string]string{
		"<!doctype html><html><body>Sign in":                                   "not a listing",
		"<ListAllMyBucketsResult></ListAllMyBucketsResult>":                    "not a listing",
		"<Error><Code>InternalError</Code></Error>":                            "failed while",
		"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>": "no continuation token",
		strings.Replace(sampleListing, "%2B", "%2", 1):                         "badly encoded",
	} {
		if _, err := decodePage([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
}

// TestScannerAgreesWithEncodingXML also shows that it declines no usual spelling.
func TestScannerAgreesWithEncodingXML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "spelling") }
		text := func() (s string) {
			for range rapid.IntRange(0, 6).Draw(t, "length") {
				s += pick("a", "/", " ", "+", "%41", "é", "\n", ">", `"`, "&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#34;", "&#xD;", "&#x1F600;")
			}
			return s
		}
		element := func(name, content string) string {
			return "<" + name + ">" + content + "</" + name + ">" + pick("", "\r\n  ")
		}
		shuffled := func(children ...string) string { return strings.Join(rapid.Permutation(children).Draw(t, "order"), "") }

		children := []string{
			element("IsTruncated", pick("true", "false")), element("NextContinuationToken", text()),
			pick("", element("EncodingType", "url")), pick("<Prefix/>", element("Prefix", text())),
		}
		for range rapid.IntRange(0, 4).Draw(t, "entries") {
			children = append(children, pick("", element("CommonPrefixes", element("Prefix", text()))), element("Contents", shuffled(
				element("Key", text()), pick("", element("ETag", text())), element("Size", fmt.Sprint(rapid.Int64Min(0).Draw(t, "size"))),
				element("LastModified", "2026-02-28T23:59:59"+pick("Z", ".000Z", ".123456789Z", "+01:00")),
				element("StorageClass", pick("STANDARD", "GLACIER")), pick("", element("Owner", element("ID", text()))),
			)))
		}
		body := []byte(pick("", `<?xml version="1.0"?>`+"\n") + element("ListBucketResult", shuffled(children...)))
		got, ok := scanListing(body)
		if want, err := unmarshalListing(body); !ok || err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\nscanned %+v, %v\nwant    %+v, %v", body, got, ok, want, err)
		}
	})
}

// The scanner may accept more than encoding/xml, such as raw control characters,
// but never read the same document differently.
func FuzzScanner(f *testing.F) {
	f.Add([]byte(sampleListing))
	f.Add([]byte("<ListBucketResult><Contents><Key>&#x41;&#66;&amp;</Key></Contents><A><B/></A></ListBucketResult>"))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, ok := scanListing(body)
		if want, err := unmarshalListing(body); ok && err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("scanned %+v\nwant    %+v", got, want)
		}
	})
}

func FuzzKeyDecoder(f *testing.F) {
	for _, key := range []string{"a+b%2Bc%2520", "%e2%82%AC", "50%", "%4", "%4g", "%@1"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		d, got := keyDecoder{keys: 1}, key
		d.decode(&got)
		if want, err := url.QueryUnescape(key); (err == nil) != (d.err == nil) || err == nil && got != want {
			t.Fatalf("%q gives %q, %v; want %q, %v", key, got, d.err, want, err)
		}
	})
}

func BenchmarkDecodePage(b *testing.B) {
	for name, format := range map[string]string{"plain": "logs/access/2026/01/15/09/web-%06d.gz", "escaped": "events/year=2026/month=01/part-%06d.gz"} {
		body := []byte("<ListBucketResult><EncodingType>url</EncodingType>")
		for i := range pageSize {
			body = fmt.Appendf(body, "<Contents><Key>%s</Key><LastModified>2026-12-31T00:00:00.000Z</LastModified><ETag>&quot;%032x&quot;</ETag>"+
				"<Size>%d</Size><StorageClass>STANDARD</StorageClass></Contents>", strings.ReplaceAll(url.QueryEscape(fmt.Sprintf(format, i)), "%2F", "/"), i, i)
		}
		body = append(body, "</ListBucketResult>"...)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := decodePage(body); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+" by encoding-xml", func(b *testing.B) {
			for b.Loop() {
				if _, err := unmarshalListing(body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
