package blocks

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks/internal/pb"
)

const blockTag = "delaycast/1/block"

// A Block is up to one interval of a play: encrypted, numbered and signed. A Block
// exists only once its signature has been checked. It is immutable.
type Block struct {
	// Number counts from 1.
	Number uint64
	// Time is how far into the play the block was cut.
	Time time.Duration
	// Hash identifies the signed content.
	Hash [32]byte

	box     []byte
	encoded []byte
}

// Bytes returns the encoded block. The caller must not change it.
func (b *Block) Bytes() []byte { return b.encoded }

// Verify decodes a block and checks that the play's seat signed it for this play. The block
// keeps encoded, which the caller must not change afterwards.
func (p *Play) Verify(encoded []byte) (*Block, error) {
	b, signature, err := decodeBlock(encoded)
	if err != nil {
		return nil, err
	}
	if b.Number > p.MaxNumber() {
		return nil, fmt.Errorf("block %d is beyond the end of any play", b.Number)
	}
	if !ed25519.Verify(p.SeatKey, p.signedPart(b.Hash), signature) {
		return nil, fmt.Errorf("block %d is not signed by this play's seat", b.Number)
	}
	return b, nil
}

func (p *Play) sign(seat ed25519.PrivateKey, number uint64, at time.Duration, box []byte) *Block {
	body := marshal(&pb.Block{Number: number, TimeMs: uint64(at.Milliseconds()), Box: box})
	hash := sha256.Sum256(body)
	return &Block{
		Number: number, Time: at, Hash: hash,
		box: box, encoded: envelope(body, ed25519.Sign(seat, p.signedPart(hash))),
	}
}

func (p *Play) signedPart(hash [32]byte) []byte {
	return slices.Concat([]byte(blockTag), p.ID[:], hash[:])
}

// fingerprint is how the next block names this one.
func (b *Block) fingerprint() uint64 { return binary.LittleEndian.Uint64(b.Hash[:]) }
