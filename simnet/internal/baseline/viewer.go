package baseline

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// playoutBuffer is the same as delaycast's, so that stalls can be compared.
const playoutBuffer = 250 * time.Millisecond

// A viewer opens a play's messages, which may come in any order. It works out when
// each record would be played, rather than wait for it.
type viewer struct {
	play  *sealedPlay
	tally *trial.Tally
	began time.Time // the play, in true time

	chain  *keys.Chain
	reader *blocks.Reader
	stored map[uint64]*blocks.Block
	// origin is when the play's time 0 is played, going by the promptest key.
	origin time.Time
}

func newViewer(play *sealedPlay, tally *trial.Tally, began time.Time) (*viewer, error) {
	reader, err := blocks.NewReader(play.Play)
	return &viewer{play: play, tally: tally, began: began, chain: play.Chain(), reader: reader, stored: map[uint64]*blocks.Block{}}, err
}

func (v *viewer) take(message []byte) error {
	switch {
	case len(message) > 1 && message[0] == blockMessage:
		b, err := v.play.Verify(message[1:])
		if err != nil {
			return err
		}
		v.stored[b.Number] = b
	case len(message) > 33 && message[0] == keyMessage:
		number, _ := binary.Uvarint(message[33:])
		if err := v.extend(keys.Link{Number: number, Value: [32]byte(message[1:])}); err != nil {
			return err
		}
	case len(message) > 2 && message[0] == pairMessage && len(message) > 2+int(message[1]):
		return errors.Join(v.take(message[2:][:message[1]]), v.take(message[2:][message[1]:]))
	default:
		return errors.New("a message is neither a block nor a key")
	}
	return v.open()
}

// extend counts a link as the arrival of every key up to it, as delaycast's are counted.
func (v *viewer) extend(link keys.Link) error {
	had := v.chain.Top().Number
	if err := v.chain.Extend(link, link.Number); err != nil {
		return err
	}
	for n := had; n < link.Number; n++ {
		v.tally.Key(time.Now(), time.Since(v.began)-v.play.sealedAt[n])
	}
	origin := time.Now().Add(trial.Interval + playoutBuffer - v.play.sealedAt[link.Number-1])
	if had == 0 || origin.Before(v.origin) {
		v.origin = origin
	}
	return nil
}

func (v *viewer) open() error {
	for {
		n := v.reader.Next()
		link, released := v.chain.Link(n)
		if !released || v.stored[n] == nil {
			return nil
		}
		records, err := v.reader.Open(v.stored[n], link.Key(v.play.secret))
		if err != nil {
			return err
		}
		delete(v.stored, n)
		for _, r := range records {
			v.tally.Played(r.Data, time.Now().Add(max(0, time.Until(v.origin.Add(r.Time)))))
		}
	}
}
