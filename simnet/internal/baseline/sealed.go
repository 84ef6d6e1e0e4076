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
	// blocks and keys are messages, and sealedAt is how far into the play each was made. Block n is at index n-1.
	blocks, keys [][]byte
	sealedAt     []time.Duration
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
	full := func() bool {
		_, full := writer.Waiting()
		return full
	}
	for at, writes := time.Duration(0), script.Writes; ; {
		tick := at + trial.Interval
		for ; len(writes) > 0 && writes[0].At < tick && !full(); writes = writes[1:] {
			at = writes[0].At
			if err := writer.Write(blocks.Record{Time: at, Data: writes[0].Data}); err != nil {
				return nil, err
			}
		}
		if !full() {
			at = tick
		}
		if len(writes) == 0 {
			writer.End("")
		}
		block, last := writer.Cut(func() time.Duration { return at })
		link, _ := chain.Link(block.Number)
		p.blocks = append(p.blocks, append([]byte{blockMessage}, block.Bytes()...))
		p.keys = append(p.keys, binary.AppendUvarint(append([]byte{keyMessage}, link.Value[:]...), link.Number))
		if p.sealedAt = append(p.sealedAt, at); last {
			return p, nil
		}
	}
}

// after returns when each block has some age.
func (p *sealedPlay) after(age time.Duration) (times []time.Duration) {
	for _, at := range p.sealedAt {
		times = append(times, at+age)
	}
	return times
}
