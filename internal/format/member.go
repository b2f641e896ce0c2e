package format

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// everyMember as the glob also lets members have nothing in common.
const everyMember = "**"

func (s *settings) parseMember() (err error) {
	if s.Member == "" {
		return nil
	}
	globs := []string{s.Member}
	if strings.HasPrefix(s.Member, "!") && !strings.HasPrefix(s.Member, "!(") {
		globs = []string{everyMember, s.Member}
	}
	s.memberGlob, err = pattern.Compile(pattern.Options{Globs: globs})
	return invalid.Under("member", err)
}

// picks reports whether a member is wanted. A glob without a slash is for its
// last name, since senders change the folder that they pack.
func (s *settings) picks(name string) bool {
	if !strings.Contains(s.Member, "/") {
		name = path.Base(name)
	}
	return s.memberGlob == nil || s.memberGlob.Match(name)
}

// isSystemFile reports whether a member is a folder or what a file manager left.
func isSystemFile(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || strings.HasPrefix(base, "._") || base == ".DS_Store" || base == "Thumbs.db"
}

// isDocument reports whether a member's name says that it only goes with the data.
// Any other member that cannot be read fails the archive, since it may hold rows.
func isDocument(name string) bool {
	_, extension := cutExtension(name)
	return slices.Contains([]string{"md", "rst", "pdf", "doc", "docx", "rtf", "xsd", "png", "jpg", "jpeg", "md5", "sha1", "sha256", "sha512", "sig"}, extension) ||
		isTextNamed(name, "readme", "read_me", "read-me", "read me", "md5sums", "sha256sums")
}

// mayBeDocument reports whether a member that is not plainly a table can be passed
// over. A table of licences or notices could have the same name.
func mayBeDocument(member *archiveMember) bool {
	const longestLicence = 64 << 10
	return member.size <= longestLicence && isTextNamed(member.name, "license", "licence", "copying", "copyright", "notice", "changelog")
}

func isTextNamed(name string, stems ...string) bool {
	stem, extension := cutExtension(path.Base(name))
	return slices.Contains([]string{"", "txt", "htm", "html"}, extension) && slices.Contains(stems, strings.ToLower(stem))
}
