package names

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxRunes = 64
	// maxFile leaves room for a suffix within the 255 bytes that file systems allow.
	maxFile = 216
)

// Check says what is wrong with a name, as the end of a sentence about it.
func Check(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("is empty")
	case !utf8.ValidString(name):
		return errors.New("is not UTF-8")
	case strings.TrimSpace(name) != name:
		return errors.New("starts or ends with a space")
	case strings.ContainsFunc(name, unprintable):
		return errors.New("holds a control character")
	case utf8.RuneCountInString(name) > maxRunes:
		return fmt.Errorf("is too long: use at most %d characters", maxRunes)
	case len(File(name)) > maxFile:
		return errors.New("is too long for a file name: use fewer characters")
	}
	return nil
}

func unprintable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Line returns a peer's words as one line without control characters.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unprintable(r) {
			return ' '
		}
		return r
	}, text)
}

// Same reports whether two names would be one file on a file system that ignores
// case and normalises accents. Such names count as one everywhere.
func Same(a, b string) bool { return Fold(a) == Fold(b) }

// Fold returns what all the names have in common that are the [Same].
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, norm.NFC.String(name))
}

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)

// File returns a name as one element of a path, on any system. Ordinary names, in
// any script, are unchanged; other characters are written as %XX. Different names
// give different results.
func File(name string) string {
	var b strings.Builder
	device := windowsDevice.MatchString(name)
	for i := range len(name) {
		c, first, last := name[i], i == 0, i == len(name)-1
		if c < ' ' || strings.IndexByte(`/\:*?"<>|%`, c) >= 0 || c == '.' && (first || last) || c == ' ' && last || first && device {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
