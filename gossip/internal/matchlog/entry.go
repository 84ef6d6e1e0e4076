package matchlog

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

const (
	entryTag     = "delaycast/1/entry"
	entryVersion = 1
)

// An Entry is a step of the log, as the host stores it. A snapshot replaces all before it.
type Entry struct {
	Signed   []byte
	Snapshot bool
}

// A Tip is the entry that a log ends in; zero for an empty log.
type Tip struct {
	Head uint64
	// Mark tells entries of one number apart.
	Mark uint64
}

// A verified entry is one that the host has signed.
type verified struct {
	*pb.Entry
	encoded []byte // without anything unsigned
	tip     Tip
}

// An Outcome is what became of an entry.
type Outcome int

// The outcomes.
const (
	// Ignored is an entry that is old, or comes after a gap.
	Ignored Outcome = iota
	// Applied has moved the log on.
	Applied
	// Forked has the next number, on another branch.
	Forked
)

func (t Tip) meet(e verified) Outcome {
	switch {
	case e.Snapshot && e.Number > t.Head:
		return Applied
	case e.Snapshot || t.Head == 0 || e.Number != t.Head+1:
		return Ignored
	case e.Previous != 0 && e.Previous != t.Mark:
		return Forked
	}
	return Applied
}

// A signer is the host of one match.
type signer struct {
	match [16]byte
	host  ed25519.PublicKey
}

func (s signer) signedPart(body []byte) []byte {
	return slices.Concat([]byte(entryTag), s.match[:], body)
}

func (s signer) sign(key ed25519.PrivateKey, entry *pb.Entry) (verified, error) {
	if !s.host.Equal(key.Public()) {
		return verified{}, errors.New("only the host's key signs the match log")
	}
	body, err := proto.Marshal(entry)
	if err != nil {
		return verified{}, err
	}
	return seal(entry, body, ed25519.Sign(key, s.signedPart(body)))
}

func (s signer) verify(encoded []byte) (verified, error) {
	var signed pb.SignedEntry
	var entry pb.Entry
	if proto.Unmarshal(encoded, &signed) != nil || !ed25519.Verify(s.host, s.signedPart(signed.Body), signed.Signature) ||
		proto.Unmarshal(signed.Body, &entry) != nil {
		return verified{}, errors.New("an entry of the match log is not signed by the host")
	}
	if entry.Version != entryVersion {
		return verified{}, &blocks.VersionError{What: "match log", Found: entry.Version, Known: entryVersion}
	}
	return seal(&entry, signed.Body, signed.Signature)
}

func seal(entry *pb.Entry, body, signature []byte) (verified, error) {
	encoded, err := proto.Marshal(&pb.SignedEntry{Body: body, Signature: signature})
	sum := sha256.Sum256(body)
	return verified{entry, encoded, Tip{entry.Number, binary.LittleEndian.Uint64(sum[:])}}, err
}
