package baseline

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// A message's first byte says what follows.
const (
	blockMessage = iota // a block
	keyMessage          // a link: its value, then its number as a varint
	pairMessage         // the length of a key's message as one byte, that message, and a block's
)

// A sealedPlay is one seat's whole play, as its recorder would have sealed it.
type sealedPlay struct {
	*blocks.Play
	secret keys.Secret
	// blocks and keys are messages. Block n is at index n-1.
	blocks, keys [][]byte
}

func seal(script *trial.Script) (*sealedPlay, error) {
	_, seat, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	var seed [32]byte
	p := &sealedPlay{}
	rand.Read(seed[:])
	rand.Read(p.secret[:])
	if p.Play, err = blocks.NewPlay(blocks.Opening{Seat: "seat", Interval: trial.Interval}, seat, seed); err != nil {
		return nil, err
	}
	chain, err := p.HolderChain(seed)
	if err != nil {
		return nil, err
	}
	reader, err := blocks.NewReader(p.Play)
	if err != nil {
		return nil, err
	}
	writer, err := blocks.NewWriter(reader, seat, chain, p.secret)
	if err != nil {
		return nil, err
	}
	for at, writes := trial.Interval, script.Writes; ; at += trial.Interval {
		for ; len(writes) > 0 && writes[0].At < at; writes = writes[1:] {
			if err := writer.Write(blocks.Record{Time: writes[0].At, Data: writes[0].Data}); err != nil {
				return nil, err
			}
		}
		if len(writes) == 0 {
			writer.End("")
		}
		block, last := writer.Cut(func() time.Duration { return at })
		link, _ := chain.Link(block.Number)
		p.blocks = append(p.blocks, append([]byte{blockMessage}, block.Bytes()...))
		p.keys = append(p.keys, binary.AppendUvarint(append([]byte{keyMessage}, link.Value[:]...), link.Number))
		if last {
			return p, nil
		}
	}
}

// sealedAt returns how far into the play the block at an index is sealed.
func sealedAt(index int) time.Duration { return time.Duration(index+1) * trial.Interval }
