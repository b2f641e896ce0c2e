// Package shell writes text that users paste into a POSIX shell.
package shell

import (
	"strings"
	"unicode"
)

// Word quotes text as one word. Control characters, which a terminal would act on, become ?.
func Word(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, text)
	if text != "" && text[0] != '=' && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_=/.-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
