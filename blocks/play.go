package blocks

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

const openingTag = "delaycast/1/opening"

// An Opening is what a seat says about a play when it starts. Spectators see it
// at once, so it holds nothing of the game.
type Opening struct {
	Match    [16]byte
	Seat     string
	Interval time.Duration
	// Started is the player's wall clock. It is only ever displayed.
	Started time.Time
	// After is the play that this one follows, if the host may not know it yet.
	After [32]byte
	// SameGame says that other seats record the same game, and GameID may name it.
	SameGame bool
	GameID   []byte
	// Stream says that where one record ends and the next begins means nothing.
	Stream bool
}

// A Play is a verified opening. It is immutable.
type Play struct {
	Opening
	// ID is the hash of the signed opening.
	ID [32]byte
	// SeatKey signed the opening and signs every block. Whether it belongs to the
	// seat is for the host to say.
	SeatKey ed25519.PublicKey

	salt, commitment [32]byte
	bridge           keys.Bridge // the zero value if the opening has none
	encoded          []byte
	// held is the whole chain, once a holder has walked it. That takes a hash for each link.
	held atomic.Pointer[heldChain]
}

type heldChain struct {
	seed  [32]byte
	chain *keys.Chain
}

// NewPlay signs an opening that commits to the chain which grows from seed.
func NewPlay(o Opening, seat ed25519.PrivateKey, seed [32]byte) (*Play, error) {
	if err := checkInterval(o.Interval); err != nil {
		return nil, err
	}
	var salt [32]byte
	rand.Read(salt[:])
	chain := keys.FromSeed(seed, salt, dayLength(o.Interval), extraBlocks)
	commitment, _ := chain.Link(0)
	bridge := chain.Bridge()
	m := &pb.Opening{
		Version: formatVersion, Match: o.Match[:], Seat: o.Seat, SeatKey: seat[ed25519.SeedSize:],
		Salt: salt[:], Commitment: commitment.Value[:], Bridge: bridge.Mask[:], IntervalMs: uint32(o.Interval.Milliseconds()),
		StartedUnixMs: o.Started.UnixMilli(), GameId: o.GameID, SameGame: o.SameGame, Stream: o.Stream,
	}
	if o.After != [32]byte{} {
		m.After = o.After[:]
	}
	body, err := proto.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("encoding the opening: %w", err)
	}
	p, err := ParsePlay(envelope(body, ed25519.Sign(seat, slices.Concat([]byte(openingTag), body))))
	if err == nil {
		p.held.Store(&heldChain{seed, chain})
	}
	return p, err
}

// ParsePlay verifies an encoded opening.
func ParsePlay(encoded []byte) (*Play, error) {
	var signed pb.Signed
	var m pb.Opening
	if len(encoded) > maxOpening || proto.Unmarshal(encoded, &signed) != nil || proto.Unmarshal(signed.Body, &m) != nil {
		return nil, errors.New("the play's opening is malformed")
	}
	if m.Version != formatVersion {
		return nil, &VersionError{"play", m.Version, formatVersion}
	}
	if len(m.Match) != 16 || len(m.SeatKey) != ed25519.PublicKeySize || len(m.Salt) != 32 || len(m.Commitment) != 32 ||
		len(m.After) != 0 && len(m.After) != 32 || len(m.Bridge) != 0 && len(m.Bridge) != 32 {
		return nil, errors.New("the play's opening has a field of the wrong size")
	}
	interval := time.Duration(m.IntervalMs) * time.Millisecond
	if err := checkInterval(interval); err != nil {
		return nil, err
	}
	message := slices.Concat([]byte(openingTag), signed.Body)
	if !ed25519.Verify(m.SeatKey, message, signed.Signature) {
		return nil, errors.New("the play's opening has a wrong signature")
	}
	p := &Play{
		Opening: Opening{
			Match: [16]byte(m.Match), Seat: m.Seat, Interval: interval,
			Started: time.UnixMilli(m.StartedUnixMs), GameID: m.GameId, SameGame: m.SameGame, Stream: m.Stream,
		},
		ID: sha256.Sum256(message), SeatKey: m.SeatKey,
		salt: [32]byte(m.Salt), commitment: [32]byte(m.Commitment),
		encoded: envelope(signed.Body, signed.Signature),
	}
	if copy(p.After[:], m.After); len(m.Bridge) > 0 {
		p.bridge = keys.Bridge{At: dayLength(interval), Mask: [32]byte(m.Bridge)}
	}
	return p, nil
}

// Bytes returns the encoded opening. The caller must not change it.
func (p *Play) Bytes() []byte { return p.encoded }

// String names the play by the start of its id.
func (p *Play) String() string { return fmt.Sprintf("%x", p.ID[:8]) }

// MaxNumber returns the highest number that a block of the play can have.
func (p *Play) MaxNumber() uint64 { return dayLength(p.Interval) + p.extra() }

// extra returns how many numbers the play has beyond those of its day.
func (p *Play) extra() uint64 {
	if p.bridge.At == 0 {
		return 0
	}
	return extraBlocks
}

// Chain returns a chain that knows only the play's commitment.
func (p *Play) Chain() *keys.Chain { return keys.FromCommitment(p.commitment, p.salt, p.bridge) }

// HolderChain returns the play's whole chain, or [keys.ErrForged] if seed is not
// the one that the opening commits to.
func (p *Play) HolderChain(seed [32]byte) (*keys.Chain, error) {
	if held := p.held.Load(); held != nil && subtle.ConstantTimeCompare(held.seed[:], seed[:]) == 1 {
		return held.chain, nil
	}
	chain := keys.FromSeed(seed, p.salt, dayLength(p.Interval), p.extra())
	if first, _ := chain.Link(0); first.Value != p.commitment || chain.Bridge() != p.bridge {
		return nil, keys.ErrForged
	}
	p.held.Store(&heldChain{seed, chain})
	return chain, nil
}

// dayLength returns how many numbers a play needs with one block in each interval.
func dayLength(interval time.Duration) uint64 { return uint64(MaxPlayTime/interval) + spareBlocks }

func checkInterval(interval time.Duration) error {
	if interval < MinInterval || interval > MaxInterval || interval%time.Millisecond != 0 {
		return fmt.Errorf("a block interval of %v is not a whole number of milliseconds from %v to %v", interval, MinInterval, MaxInterval)
	}
	return nil
}

// envelope encodes a signed message in the one form that is stored and passed on,
// so that nothing unsigned travels with it.
func envelope(body, signature []byte) []byte {
	return marshal(&pb.Signed{Body: body, Signature: signature})
}

// marshal encodes a message whose strings are known to be UTF-8, which is the
// only thing that encoding can refuse.
func marshal(m proto.Message) []byte {
	b, _ := proto.Marshal(m)
	return b
}
