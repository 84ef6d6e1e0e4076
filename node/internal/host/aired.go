package host

import (
	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/fault"
)

// An Aired is node.Aired.
type Aired struct {
	match  *Match
	seat   string
	round  uint32
	reader *blocks.Reader
}

// Aired is node.Match.Aired.
func (m *Match) Aired(seat string, round int) *Aired {
	return &Aired{match: m, seat: seat, round: uint32(round)}
}

// Read is node.Aired.Read.
func (a *Aired) Read(take func(blocks.Record) error) (err error) {
	offAir := fault.Invalid("the round is not on the air: read its archive")
	s := a.match.running()
	if s == nil || a.match.terms.SameGame || len(s.table.At(a.seat, a.round)) == 0 {
		return offAir
	}
	play := s.table.At(a.seat, a.round)[0]
	c := s.table.Pin(play)
	if c == nil {
		return offAir
	}
	defer s.table.Unpin(play)
	if a.reader == nil {
		if a.reader, err = blocks.NewReader(c.Play); err != nil {
			return err
		}
	}
	// A void play's progress goes on without its keys, so it is asked second.
	_, _, released := c.Progress()
	if c.Void.Load() {
		return fault.ErrVoid
	}
	for last := min(released, c.Store.Have().Prefix()); err == nil && a.reader.Next() <= last; {
		var b *blocks.Block
		var records []blocks.Record
		if b, err = c.Store.Get(a.reader.Next()); err == nil {
			records, err = a.reader.Open(b, c.Key(b.Number))
		}
		for i := 0; i < len(records) && err == nil; i++ {
			err = take(records[i])
		}
	}
	return err
}
