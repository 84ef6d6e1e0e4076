package chat

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/chatpb"
)

const (
	// maxText is the length of a line, in characters.
	maxText = 500
	// MaxSigned holds the longest line and name, with room for later fields.
	MaxSigned = 2560

	headSize = ed25519.PublicKeySize + ed25519.SignatureSize
)

// A Purpose keeps a signature from being used for anything else.
type Purpose string

// The purposes of a member's key.
const (
	Saying  Purpose = "delaycast/1/chat"
	Joining Purpose = "delaycast/1/member"
)

// Sign returns key ‖ signature ‖ body. The form has no room for a byte that is not signed.
func (p Purpose) Sign(key ed25519.PrivateKey, match [16]byte, m proto.Message) ([]byte, error) {
	body, err := proto.Marshal(m)
	if err != nil {
		return nil, err
	}
	return slices.Concat(key[ed25519.SeedSize:], ed25519.Sign(key, slices.Concat([]byte(p), match[:], body)), body), nil
}

// Open verifies what [Purpose.Sign] made, decodes it into m, and returns who signed it.
func (p Purpose) Open(signed []byte, match [16]byte, m proto.Message) (ed25519.PublicKey, error) {
	if len(signed) < headSize || len(signed) > MaxSigned {
		return nil, fmt.Errorf("a chat message of %d bytes", len(signed))
	}
	key, signature, body := signed[:ed25519.PublicKeySize], signed[ed25519.PublicKeySize:headSize], signed[headSize:]
	if !ed25519.Verify(key, slices.Concat([]byte(p), match[:], body), signature) {
		return nil, errors.New("a chat message that its sender did not sign")
	}
	if proto.Unmarshal(body, m) != nil {
		return nil, errors.New("a malformed chat message")
	}
	return slices.Clone(key), nil
}

// Check says what is wrong with a message whoever sends it, and whenever.
func Check(m *chatpb.Said) error {
	x, y := m.Marker.GetX(), m.Marker.GetY()
	switch length := utf8.RuneCountInString(m.Text); {
	case length > maxText:
		return fmt.Errorf("a line of %d characters is too long: use at most %d", length, maxText)
	case m.Typing && (m.Text != "" || m.Marker != nil):
		return errors.New("a message cannot both say something and be still typing: send one or the other")
	case !(math.Abs(x) <= math.MaxInt32 && math.Abs(y) <= math.MaxInt32): // which NaN is not
		return fmt.Errorf("a marker at %g, %g is on no map: keep within ±%d", x, y, math.MaxInt32)
	}
	return nil
}
