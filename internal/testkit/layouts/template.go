package layouts

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// expand returns every key that a template stands for. See [Layout.Templates].
func expand(template string, r *rand.Rand) []string {
	keys := []string{""}
	for template != "" {
		literal, rest, _ := strings.Cut(template, "<")
		var choice string
		choice, template, _ = strings.Cut(rest, ">")
		words := wordsOf(choice, r)
		var longer []string
		for _, key := range keys {
			for _, word := range words() {
				longer = append(longer, key+literal+word)
			}
		}
		keys = longer
	}
	return keys
}

// alphabets are the characters of random names, by the word that asks for them.
var alphabets = map[string][]rune{
	"hex":      []rune("0123456789abcdef"),
	"digits":   []rune("0123456789"),
	"base62":   []rune("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"),
	"letters":  []rune("eeeeetttaaaooiinnsshrrdlcumwfgypbvkjxqz"),
	"cyrillic": between('а', 'я'),
	"han":      between('一', '龥'),
}

func between(first, last rune) (all []rune) {
	for c := first; c <= last; c++ {
		all = append(all, c)
	}
	return all
}

// wordsOf returns a function that gives the words of a choice, afresh for each key if they are random.
func wordsOf(choice string, r *rand.Rand) func() []string {
	var words []string
	kind, _, _ := strings.Cut(choice, " ")
	switch fields := strings.Fields(choice); {
	case alphabets[kind] != nil:
		return func() []string { return randomWords(alphabets[kind], number(fields[1]), number(fields[2]), r) }
	case kind == "date":
		for d := day(fields[1]); !d.After(day(fields[2])); d = d.AddDate(0, 0, 1) {
			words = append(words, d.Format(fields[3]))
		}
	case strings.Contains(choice, ".."):
		first, last, _ := strings.Cut(choice, "..")
		for n := number(first); n <= number(last); n++ {
			words = append(words, fmt.Sprintf("%0*d", len(first), n))
		}
	default:
		words = strings.Split(choice, ",")
	}
	return func() []string { return words }
}

func randomWords(alphabet []rune, length, count int, r *rand.Rand) []string {
	words, word := make([]string, count), make([]rune, length)
	for i := range words {
		for j := range word {
			word[j] = alphabet[r.IntN(len(alphabet))]
		}
		words[i] = string(word)
	}
	return words
}

func number(text string) int { return must(strconv.Atoi(text)) }

func day(text string) time.Time { return must(time.Parse(time.DateOnly, text)) }

// must is for templates, which are written by programmers.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
