package format

import (
	"archive/zip"
	"path"
	"slices"
	"strings"
)

// isClutter reports whether a member is a folder or what a file manager left.
func isClutter(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || base == ".DS_Store" || base == "Thumbs.db"
}

// isPaper reports whether a member's name says that it only goes with the data.
// Any other member that cannot be read fails the archive, since it may hold rows.
func isPaper(name string) bool {
	_, extension := cutExtension(name)
	return slices.Contains([]string{"md", "rst", "pdf", "doc", "docx", "rtf", "xsd", "png", "jpg", "jpeg", "md5", "sha1", "sha256", "sha512", "sig"}, extension) ||
		isTextNamed(name, "readme", "read_me", "read-me", "read me", "md5sums", "sha256sums")
}

// mayBePaper reports whether a member that is not plainly a table can be passed
// over. A table of licences or notices could have the same name.
func mayBePaper(member *zip.File) bool {
	const longestLicence = 64 << 10
	return member.UncompressedSize64 <= longestLicence &&
		isTextNamed(member.Name, "license", "licence", "copying", "copyright", "notice", "changelog")
}

func isTextNamed(name string, stems ...string) bool {
	stem, extension := cutExtension(path.Base(name))
	return slices.Contains([]string{"", "txt", "htm", "html"}, extension) && slices.Contains(stems, strings.ToLower(stem))
}
