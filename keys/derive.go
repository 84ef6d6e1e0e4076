package keys

import (
	"crypto/hkdf"
	"crypto/sha256"
)

// A Secret is what a reader needs besides a link. A match's secret is in its
// tickets; each play's is derived from it, so that an archive can carry the
// secret of its own plays and give away no others.
type Secret [32]byte

// A Key encrypts one block.
type Key [32]byte

// ForPlay derives a play's secret from its match's.
func (s Secret) ForPlay(play [32]byte) Secret {
	return derive(s[:], play[:], "delaycast/1/play")
}

// Admission derives, from a match's secret, the key that lets a node talk to the
// match's peers. It opens no block, so a relay may hold it.
func (s Secret) Admission() [32]byte {
	return derive(s[:], nil, "delaycast/1/admission")
}

// MatchAdmission derives the admission of a tournament's match from the tournament's. Until the
// match's id is told, nobody can call on it.
func MatchAdmission(tournament [32]byte, match [16]byte) [32]byte {
	return derive(tournament[:], match[:], "delaycast/1/match")
}

// Key derives the key of block l.Number from its play's secret. A key reveals
// neither its link nor any other key.
func (l Link) Key(play Secret) Key {
	return derive(l.Value[:], play[:], "delaycast/1/block")
}

func derive(secret, salt []byte, info string) [32]byte {
	out, err := hkdf.Key(sha256.New, secret, salt, info, 32)
	if err != nil {
		panic(err) // only a length that the hash cannot produce fails
	}
	return [32]byte(out)
}
