package record

import (
	"errors"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
)

const maxPasswordFile = 4 << 10

// readPassword returns the file's one line, from UTF-8 or, after a byte-order mark, UTF-16.
// Spaces count as part of a password. No error quotes the file's content.
func readPassword(path string) (string, error) {
	data, err := cli.ReadAtMost(path, maxPasswordFile+1)
	if err != nil {
		return "", err
	}
	if len(data) > maxPasswordFile {
		return "", errors.New("it is too long for a password")
	}
	text, _, err := transform.String(utf.BOMOverride(encoding.Nop.NewDecoder()), string(data))
	switch text = strings.Trim(text, "\r\n"); {
	case err != nil:
		return "", err
	case text == "":
		return "", errors.New("it is empty")
	case strings.ContainsAny(text, "\r\n"):
		return "", errors.New("it has more than one line")
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }):
		return "", errors.New("it is not text in UTF-8 or UTF-16")
	}
	return text, nil
}
