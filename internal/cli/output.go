package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"example.com/sluice/internal/connect"
)

// say writes a line to standard error. File names reach it inside errors, so
// whatever a terminal would obey is escaped.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, printable(a.withoutSecrets(fmt.Sprintf(format, args...))))
}

// withoutSecrets redacts the URLs of the command line. One that is typed in the
// wrong place is quoted by code that does not expect a URL.
func (a *app) withoutSecrets(text string) string {
	for _, arg := range a.args {
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "-") {
			arg = value
		}
		if !strings.Contains(arg, "//") {
			continue
		}
		clean := connect.Redact(arg)
		text = strings.ReplaceAll(text, strconv.Quote(arg), strconv.Quote(clean))
		text = strings.ReplaceAll(text, arg, clean)
	}
	return text
}

// printable escapes control characters, apart from line breaks, and bytes that
// are not UTF-8.
func printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, width := utf8.DecodeRuneInString(text)
		if r != '\n' && unsafeRune(r) {
			quoted := strconv.Quote(text[:width])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(text[:width])
		}
		text = text[width:]
	}
	return b.String()
}

func unsafeRune(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// oneLine returns a name for a line of results. It is quoted if it would break
// the line or, on a terminal, if the terminal would obey any of it.
func oneLine(name string, terminal bool) string {
	if strings.IndexByte(name, '\n') >= 0 || terminal && strings.ContainsFunc(name, unsafeRune) {
		return strconv.Quote(name)
	}
	return name
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// jsonLines returns an encoder that writes one value on each line.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
