package pattern

import (
	"fmt"
	"slices"
	"strings"
)

// A Template makes a name from a key, as in raw.{kind} or {who}/dt={YYYY}-{MM}-{DD}/{file}. Its placeholders are the
// deciding glob's captures and date tokens, {file} for the key's last name, and {path} for its path below the source.
// A capture named file or path comes first. {{ and }} stand for braces.
type Template struct {
	names []string
	texts []string // before each name, and after the last
}

// The placeholders that every key fills.
const (
	fileName = "file"
	pathName = "path"
)

// ParseTemplate checks a template's syntax. Check says whether a selection can fill it.
func ParseTemplate(text string) (*Template, error) {
	t := new(Template)
	var plain strings.Builder
	for s := (scanner{text: text}); !s.done(); {
		switch {
		case s.take("{{"):
			plain.WriteByte('{')
		case s.take("}}"):
			plain.WriteByte('}')
		case s.sees("}"):
			return nil, fmt.Errorf("%q has a } that closes nothing; write }} for the character itself", text)
		case s.take("{"):
			name, _, closed := strings.Cut(s.rest(), "}")
			if !closed {
				return nil, fmt.Errorf("%q has a { that is never closed; write {{ for the character itself", text)
			}
			if _, isToken := fieldOf("{" + name + "}"); !isToken && (name == "" || leadingName(name) != name) {
				return nil, fmt.Errorf("%q has %q, which is no placeholder; use {YYYY}, {MM}, {DD}, {HH}, {file}, {path} or "+
					"a capture's name, such as {kind} where the glob has {kind:*}", text, "{"+name+"}")
			}
			s.take(name + "}")
			t.names, t.texts = append(t.names, name), append(t.texts, plain.String())
			plain.Reset()
		default:
			plain.WriteByte(text[s.pos])
			s.pos++
		}
	}
	t.texts = append(t.texts, plain.String())
	return t, nil
}

// Names returns the placeholders in order, without their braces. There are none if the template is plain text.
func (t *Template) Names() []string { return slices.Clone(t.names) }

// Check returns an error unless every key that p can select fills every placeholder.
func (t *Template) Check(p *Pattern) error {
	for _, name := range t.names {
		if name == fileName || name == pathName {
			continue
		}
		token, isToken := fieldOf("{" + name + "}")
		example := "{" + name + ":*}"
		if isToken {
			example = "{" + name + "}"
		}
		if p.opts.selectsEverything() {
			return fmt.Errorf("{%s} needs a glob or wildcard that has %s", name, example)
		}
		fills := func(n *node) bool {
			return n.kind == kindOpen && n.name == name || isToken && n.isDate() && n.field == token
		}
		for g := range p.opts.parsed { // Compile has reported any error
			switch by := describe(g.index, g.text); {
			case g.negated || always(fills, g.nodes):
			case find(fills, g.nodes) != nil:
				return fmt.Errorf("%s does not fill {%s} for every file that it selects; put it in each alternative", by, name)
			case strings.Contains(g.text, "{"+name+":"):
				return fmt.Errorf("%s cannot fill {%s}: braces are a capture only if they can match several texts and "+
					"have no comma of their own, as in {%[2]s:[a-z]} or, in a glob, {%[2]s:{a,b}}", by, name)
			case g.index == WildcardIndex && !isToken:
				return fmt.Errorf("%s cannot fill {%s}; name a part of it, as in {%[2]s:[A-Z]{2}}", by, name)
			default:
				return fmt.Errorf("%s cannot fill {%s}; it needs %s where the key has that text", by, name, example)
			}
		}
	}
	return nil
}

// Fill returns the template for a key that p selects, whose path below the source is path. Each value first passes
// through clean, unless that is nil. A value is any bytes, and may be empty, be ".." or hold "/".
func (t *Template) Fill(p *Pattern, key, path string, clean func(name, value string) (string, error)) (string, error) {
	if len(t.names) == 0 {
		return t.texts[0], nil
	}
	f := p.fit(key)
	return t.Expand(func(name string) (string, error) {
		value, ok := f.value(name, path)
		if !ok {
			return "", fmt.Errorf("%q has nothing for {%s}", key, name)
		}
		if clean == nil {
			return value, nil
		}
		return clean(name, value)
	})
}

// Expand returns the template with value(name) for each placeholder.
func (t *Template) Expand(value func(name string) (string, error)) (string, error) {
	var filled strings.Builder
	for i, name := range t.names {
		text, err := value(name)
		if err != nil {
			return "", err
		}
		filled.WriteString(t.texts[i])
		filled.WriteString(text)
	}
	return filled.String() + t.texts[len(t.names)], nil
}

func (f fit) value(name, path string) (string, bool) {
	if i := slices.Index(f.names, name); i >= 0 && f.extents[i] != notTaken {
		return f.key[f.extents[i].start:f.extents[i].end], true
	}
	if token, ok := fieldOf("{" + name + "}"); ok {
		return f.token(token)
	}
	if name == fileName {
		return f.key[strings.LastIndexByte(f.key, '/')+1:], true
	}
	return path, name == pathName
}
