package tickettext

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/blocks"
)

const (
	version  = 1
	overhead = 1 + 2 + 4
	alphabet = "abcdefghijklmnopqrstuvwxyz234567"
	// headLength characters hold the version and the length.
	headLength = 8
	// MaxText is the most bytes that are searched for a ticket.
	MaxText = 1 << 20
)

var (
	encoding  = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)
	prefix    = regexp.MustCompile(`^dc-([a-z]{1,24})-`)
	cutPrefix = regexp.MustCompile(`^d(c(-[a-z]{0,24})?)?$`)

	// ErrNone reports a text with nothing like a ticket in it.
	ErrNone = errors.New(`that is not a ticket, or its start is cut off: a ticket starts with "dc-", so copy all of it`)

	errCut      = errors.New("the ticket is cut short: copy it again, to its very end")
	errMistyped = errors.New("the ticket is mistyped: paste it rather than typing it, or ask the organiser for it again")
)

// Encode returns the string for a payload, which must be under 64 KiB.
func Encode(kind string, payload []byte) string {
	b := append(binary.BigEndian.AppendUint16([]byte{version}, uint16(len(payload))), payload...)
	return "dc-" + kind + "-" + encoding.EncodeToString(binary.BigEndian.AppendUint32(b, checksum(kind, b)))
}

// A Found is one ticket in a text. If it is damaged, Err says how, and it has no payload.
type Found struct {
	Kind    string
	Payload []byte
	Err     error

	text string // as much of it as is there
}

// HasPrefix reports whether text holds the start of a ticket.
func HasPrefix(text string) bool { return len(flatten(text[:min(len(text), MaxText)]).search()) > 0 }

// Find returns the different tickets in a text, in order, and an error if there is none.
// It leaves out one that is merely the start of a whole one, as in a preview.
func Find(text string) ([]Found, error) {
	if len(text) > MaxText {
		return nil, errors.New("the text is too large to be a ticket: give just the part that holds one")
	}
	f := flatten(text)
	found := f.search()
	switch bare := strings.Trim(f.text, brackets); {
	case len(found) > 0:
	case bare == "":
		return nil, errors.New("the ticket is empty: get one from the match's organiser")
	case cutPrefix.MatchString(bare):
		return nil, errCut
	default:
		return nil, ErrNone
	}
	var whole []string
	for _, t := range found {
		if t.Err == nil {
			whole = append(whole, t.text)
		}
	}
	slices.Sort(whole)
	return slices.DeleteFunc(found, func(t Found) bool {
		next, _ := slices.BinarySearch(whole, t.text)
		return t.Err != nil && next < len(whole) && strings.HasPrefix(whole[next], t.text)
	}), nil
}

// Decode reverses Encode, for any text that holds just one ticket. Each error gives the
// cause and the remedy.
func Decode(text string) (kind string, payload []byte, err error) {
	found, err := Find(text)
	switch {
	case err != nil:
		return "", nil, err
	case len(found) > 1:
		return "", nil, errors.New("there is more than one ticket here: give just one")
	case found[0].Err != nil:
		return "", nil, found[0].Err
	}
	return found[0].Kind, found[0].Payload, nil
}

// search looks at each character a few times at most: no body goes past the next prefix.
func (f flat) search() (found []Found) {
	seen := map[string]bool{}
	first := len(f.text) - len(strings.TrimLeft(f.text, brackets))
	var likeOne []Found
	for at := 0; ; at++ {
		next := strings.Index(f.text[at:], "dc-")
		if next < 0 {
			break
		}
		at += next
		head := prefix.FindStringSubmatch(f.text[at:])
		if head == nil {
			continue
		}
		t := f.read(head[1], at, at+len(head[0]))
		// Words and file names may look like a prefix. Every body of this version starts alike.
		switch body := t.text[len(head[0]):]; {
		case seen[t.text]:
		case t.Err == nil || strings.HasPrefix(body, "ae") || len(body) >= longerThanAWord:
			found, seen[t.text] = append(found, t), true
		case at == first:
			likeOne = []Found{t}
		}
	}
	if found == nil {
		return likeOne
	}
	return found
}

// read reads the ticket whose prefix is at start. Its length says where it ends, so
// whatever follows does no harm.
func (f flat) read(kind string, start, body int) Found {
	rest := f.text[body:]
	if end := strings.IndexFunc(rest, foreign); end >= 0 {
		rest = rest[:end]
	}
	want, known := 0, false
	if len(rest) >= headLength {
		head, _ := encoding.DecodeString(rest[:headLength]) // every character is in the alphabet
		want, known = encoding.EncodedLen(overhead+int(binary.BigEndian.Uint16(head[1:]))), head[0] == version
	}
	if want > 0 && want <= len(rest) {
		// The last character may have spare bits, which the checksum does not cover.
		b, err := encoding.DecodeString(rest[:want])
		if end := len(b) - 4; err == nil && encoding.EncodeToString(b) == rest[:want] && checksum(kind, b[:end]) == binary.BigEndian.Uint32(b[end:]) {
			t := Found{Kind: kind, text: f.text[start : body+want]}
			if known {
				t.Payload = b[3:end]
			} else {
				t.Err = &blocks.VersionError{What: "ticket", Found: uint32(b[0]), Known: version}
			}
			return t
		}
	}
	end := f.extent(body, want)
	t := Found{Kind: kind, Err: errMistyped, text: f.text[start:end]}
	switch at := strings.IndexFunc(f.text[body:end], foreign); {
	case at >= 0:
		t.Err = fmt.Errorf("%w (character %d cannot be part of one)", errMistyped, body-start+at+1)
	case end-body < headLength:
		t.Err = errCut
	case known && end-body < want:
		t.Err = fmt.Errorf("%w (%d of its characters are missing)", errCut, want-(end-body))
	}
	return t
}

func foreign(r rune) bool { return (r < 'a' || r > 'z') && (r < '2' || r > '7') }

func checksum(kind string, b []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(kind)), crc32.IEEETable, b)
}
