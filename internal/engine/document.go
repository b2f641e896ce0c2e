package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

const (
	// maxDocumentBytes holds 10,000 globs of ordinary length.
	maxDocumentBytes = 1 << 20
	// maxNesting is far beyond any transfer, and keeps the YAML parser quick.
	maxNesting = 32
	// maxTokens holds 10,000 globs three times over. The YAML parser takes
	// quadratic time on some shapes, which at this length is a few seconds.
	maxTokens = 60_000
)

// A DocumentError is a mistake in a JSON or YAML document.
type DocumentError struct {
	Name         string
	Line, Column int
	Problem      string
	// Named has the remedies that Problem names.
	Named []remedy.Remedy
}

// Remedies implements [remedy.Carrier].
func (e *DocumentError) Remedies() []remedy.Remedy { return e.Named }

func (e *DocumentError) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.Name, e.Line, e.Column, e.Problem)
}

// ReadLayout reads the fields of a fixed-width layout, written as JSON or YAML.
func ReadLayout(name string) ([]format.Field, error) {
	return readDocument(name, func([]format.Field) error { return nil })
}

func readDocument[T any](name string, validate func(T) error) (value T, err error) {
	file, err := os.Open(name)
	if err != nil {
		return value, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxDocumentBytes+1))
	if err != nil {
		return value, err
	}
	return Decode(name, text, validate)
}

// Decode reads a JSON or YAML document and validates it. Each mistake, an
// unknown field included, is a [*DocumentError].
func Decode[T any](name string, text []byte, validate func(T) error) (value T, err error) {
	mistake := func(at *token.Token, problem string, named ...remedy.Remedy) error {
		if at == nil {
			return &DocumentError{name, 1, 1, problem, named}
		}
		return &DocumentError{name, at.Position.Line, at.Position.Column, problem, named}
	}
	tooLong := fmt.Sprintf("the document is over the limit of %d names, values and marks", maxTokens)
	if len(text) > maxDocumentBytes {
		return value, mistake(nil, "the document is over the limit of 1 MiB")
	}
	tokens := lexer.Tokenize(string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	if at := tooDeep(tokens); at != nil {
		return value, mistake(at, fmt.Sprintf("nested more than %d deep", maxNesting))
	}
	if len(tokens) > maxTokens {
		return value, mistake(tokens[maxTokens], tooLong)
	}
	if at := bareReference(tokens); at != nil {
		return value, mistake(at, `inside { } or [ ], put text with a reference in quotes, as in "${NAME}"`)
	}
	if at := bareGlob(tokens); at != nil {
		return value, mistake(at, "put the glob in quotes, since YAML has its own meaning for a leading !, * or {")
	}
	keepAsWritten(tokens)
	file, err := parser.Parse(tokens, 0)
	if err == nil && (len(file.Docs) != 1 || file.Docs[0].Body == nil) {
		return value, mistake(nil, "write exactly one JSON or YAML document")
	}
	if err == nil && (&sizer{anchors: map[string]int{}}).size(file.Docs[0].Body) > maxTokens {
		return value, mistake(nil, tooLong+", counting each alias as what it stands for")
	}
	if err == nil {
		err = yaml.NodeToValue(file.Docs[0].Body, &value, yaml.DisallowUnknownField())
	}
	if err != nil {
		// The library's own message quotes nearby lines, which may hold secrets.
		if unknown, ok := errors.AsType[*yaml.UnknownFieldError](err); ok {
			return value, mistake(unknown.Token, unknown.Message+adviseOnField(reflect.TypeFor[T](), unknown.Token.Value))
		}
		var located yaml.Error
		if errors.As(err, &located) {
			return value, mistake(located.GetToken(), describeYAMLError(located))
		}
		return value, mistake(nil, yaml.FormatError(err, false, false))
	}
	if err := validate(value); err != nil {
		var at *token.Token
		if field, ok := errors.AsType[*invalid.Field](err); ok {
			at = locate(file.Docs[0].Body, field.Path)
		}
		return value, mistake(at, err.Error(), remedy.Of(err).Remedies...)
	}
	return value, nil
}

// describeYAMLError says what is wrong without the Go types that the library names.
func describeYAMLError(err yaml.Error) string {
	var wanted reflect.Type
	switch err := err.(type) { //nolint:errorlint // it has been unwrapped
	case *yaml.TypeError:
		wanted = err.DstType
	case *yaml.OverflowError:
		wanted = err.DstType
	case *yaml.UnexpectedNodeTypeError:
		if err.Expected == ast.SequenceType {
			return `a list belongs here, such as ["a"]`
		}
		return "names and values belong here, with a space after each colon"
	default:
		return err.GetMessage()
	}
	switch wanted.Kind() {
	case reflect.Int:
		return "a whole number belongs here"
	case reflect.Bool:
		return "true or false belongs here"
	case reflect.String:
		return "one piece of text belongs here; put it in quotes if it begins with [ or {"
	}
	return err.GetMessage()
}

// keepAsWritten stops YAML from giving a type to what looks like a number, so
// that the folder 007 stays 007, and from taking the option named null for no
// name at all. Fields that hold numbers still read them.
func keepAsWritten(tokens token.Tokens) {
	for _, t := range tokens {
		switch t.Type {
		case token.IntegerType, token.OctetIntegerType, token.HexIntegerType, token.BinaryIntegerType,
			token.FloatType, token.InfinityType, token.NanType:
			t.Type = token.StringType
		case token.NullType, token.BoolType:
			if t.NextType() == token.MappingValueType {
				t.Type = token.StringType
			}
		}
	}
}

// bareGlob finds a glob that YAML would take for a tag, an alias or a mapping.
func bareGlob(tokens token.Tokens) *token.Token {
	anchors := map[string]bool{}
	for _, t := range tokens {
		switch {
		case t.Type == token.TagType:
			return t
		case t.Next == nil:
		case t.Type == token.AnchorType:
			anchors[t.Next.Value] = true
		case t.Type == token.AliasType && !anchors[t.Next.Value], t.Type == token.MappingStartType && t.Next.Value == "YYYY":
			return t
		}
	}
	return nil
}

func tooDeep(tokens token.Tokens) *token.Token {
	depth, dashes := 0, 0
	for _, t := range tokens {
		if dashes++; t.Type != token.SequenceEntryType && t.Type != token.MappingKeyType {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth+dashes > maxNesting {
			return t
		}
	}
	return nil
}

// A sizer counts the nodes that decoding a document would visit.
type sizer struct {
	anchors map[string]int
	nodes   int
}

func (s *sizer) size(node ast.Node) int {
	before := s.nodes
	ast.Walk(s, node)
	return s.nodes - before
}

// Visit implements [ast.Visitor].
func (s *sizer) Visit(node ast.Node) ast.Visitor {
	if s.nodes++; s.nodes > maxTokens {
		return nil
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		s.anchors[node.Name.String()] = s.size(node.Value)
		return nil
	case *ast.AliasNode:
		s.nodes += s.anchors[node.Value.String()]
	}
	return s
}

// locate finds a field in a document, or the nearest one above it that is there.
func locate(root ast.Node, field string) *token.Token {
	for ; field != ""; field = field[:max(strings.LastIndexAny(field, ".["), 0)] {
		path, err := yaml.PathString(strings.Replace("$."+field, "$.[", "$[", 1))
		if err != nil {
			continue
		}
		if node, err := path.FilterNode(root); err == nil && node != nil {
			return node.GetToken()
		}
	}
	return nil
}
