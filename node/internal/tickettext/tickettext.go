package tickettext

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/delaycast/delaycast/blocks"
)

const (
	version  = 1
	overhead = 1 + 2 + 4
	alphabet = "abcdefghijklmnopqrstuvwxyz234567"
	// maxText is far above any ticket, in any encoding.
	maxText = 1 << 20
)

var (
	encoding  = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)
	prefix    = regexp.MustCompile(`^dc-([a-z]{1,16})-`)
	cutPrefix = regexp.MustCompile(`^d(c(-[a-z]{0,16})?)?$`)

	errCut      = errors.New("the ticket is cut short: copy it again, to its very end")
	errMistyped = errors.New("the ticket is mistyped: paste it rather than typing it, or ask the organiser for it again")
)

// Encode returns the string for a payload, which must be under 64 KiB.
func Encode(kind string, payload []byte) string {
	b := append(binary.BigEndian.AppendUint16([]byte{version}, uint16(len(payload))), payload...)
	return "dc-" + kind + "-" + encoding.EncodeToString(binary.BigEndian.AppendUint32(b, checksum(kind, b)))
}

// HasPrefix reports whether text starts like a ticket.
func HasPrefix(text string) bool { return prefix.MatchString(clean(text)) }

// Decode reverses Encode. Each error gives the cause and the remedy.
func Decode(text string) (kind string, payload []byte, err error) {
	text = clean(text)
	found := prefix.FindStringSubmatch(text)
	switch {
	case text == "":
		return "", nil, errors.New("the ticket is empty: get one from the match's organiser")
	case cutPrefix.MatchString(text):
		return "", nil, errCut
	case found == nil:
		return "", nil, errors.New(`that is not a ticket, or its start is cut off: a ticket starts with "dc-", so copy all of it`)
	}
	kind, body := found[1], text[len(found[0]):]
	if strings.Contains(body, "dc-") {
		return "", nil, errors.New("there is more than one ticket here: give just one")
	}
	if at := strings.IndexFunc(body, func(r rune) bool { return !strings.ContainsRune(alphabet, r) }); at >= 0 {
		return "", nil, fmt.Errorf("%w (character %d cannot be part of one)", errMistyped, len(found[0])+at+1)
	}
	if len(body) < 8 {
		return "", nil, errCut
	}
	head, _ := encoding.DecodeString(body[:8]) // every character is in the alphabet
	length := overhead + int(binary.BigEndian.Uint16(head[1:]))
	if missing := encoding.EncodedLen(length) - len(body); missing > 0 && head[0] == version {
		return "", nil, fmt.Errorf("%w (%d of its characters are missing)", errCut, missing)
	} else if missing != 0 {
		return "", nil, errMistyped
	}
	// The last character may have spare bits, which the checksum does not cover.
	b, err := encoding.DecodeString(body)
	if err != nil || encoding.EncodeToString(b) != body || checksum(kind, b[:length-4]) != binary.BigEndian.Uint32(b[length-4:]) {
		return "", nil, errMistyped
	}
	if b[0] != version {
		return "", nil, &blocks.VersionError{What: "ticket", Found: uint32(b[0]), Known: version}
	}
	return kind, b[3 : length-4], nil
}

func checksum(kind string, b []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(kind)), crc32.IEEETable, b)
}

// clean undoes what chat programs, mail and editors do to a string.
func clean(text string) string {
	// The decoder replaces what it cannot read, and so does not fail.
	text, _, _ = transform.String(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), text[:min(len(text), maxText)])
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Quotation_Mark) || strings.ContainsRune("`<>", r):
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return unicode.ToLower(r)
	}, text)
	return strings.Trim(text, "()[]*_|.,;")
}
