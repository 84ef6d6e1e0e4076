package record

import (
	"errors"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
)

const maxPasswordFile = 4 << 10

func addJoinFlags(flags *pflag.FlagSet, name, passwordFile, version *string) {
	flags.Var(cli.Text(name), "game-name", "the `NAME` to join with")
	flags.Var(cli.Text(passwordFile), "game-password-file", "a `FILE` that holds the password to join with, or - for standard input")
	flags.Var(cli.Text(version), "game-version", "the `VERSION` of the players' engine, exactly")
}

// passwordFrom carries out --game-password-file.
func passwordFrom(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	password, err := readPassword(path)
	if err != nil {
		return "", cli.Usage("cannot read a password from %s: %w; name a file that holds it alone (--game-password-file)", path, disk.Cause(err))
	}
	return password, nil
}

// readPassword returns the file's one line, from UTF-8 or, after a byte-order mark, UTF-16.
// Spaces count as part of a password. No error quotes the file's content.
func readPassword(path string) (_ string, err error) {
	var data []byte
	if path == "-" {
		data, err = io.ReadAll(io.LimitReader(os.Stdin, maxPasswordFile+1))
	} else {
		data, err = cli.ReadAtMost(path, maxPasswordFile+1)
	}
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
