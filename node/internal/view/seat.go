package view

import (
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// keyframePatience is how long a viewer that has a key waits for a newer one, before
// it chooses its keyframe.
const keyframePatience = 2 * time.Second

// A seatReader reads a round that is one seat's play.
type seatReader struct{ *cursor }

func (s seatReader) nextBlock() ([]blocks.Record, error) {
	p := s.play.Load()
	if s.reader == nil {
		err := s.moveTo(p)
		if err == nil && s.pick.FromKeyframe {
			err = s.seekKeyframe(p)
			p.supply.CatchUpFrom(s.reader.Next())
		}
		if err != nil {
			return nil, err
		}
	}
	b, records, err := s.readBlock()
	if err != nil {
		return nil, err
	}
	if b.Number == p.now().link || len(records) == 0 {
		s.meter.reach(b.Time - p.Interval)
	}
	if ended, _ := s.reader.Ended(); !ended {
		return records, nil
	}
	if problem := programme.WhatIsMissing(s.reader, blocks.Set{}, 0); problem != "" {
		return records, s.incomplete(problem)
	}
	return records, io.EOF
}

// seekKeyframe moves the reader to the newest keyframe that has been released.
func (s seatReader) seekKeyframe(p *Play) error {
	state, changed := p.watch()
	for ; state.link == 0; state, changed = p.watch() {
		if end := state.listing.End; end != nil && programme.Stored(end).Empty() || s.match.Programme.Deleted() {
			return nil // reading the first block says what is missing
		}
		if !task.Pause(s.ctx, untimed, changed) {
			return s.stopped()
		}
	}
	uptime := s.match.Uptime
	for deadline := uptime() + keyframePatience; state.link < s.newestKey(state) && uptime() < deadline; state, changed = p.watch() {
		if !task.Pause(s.ctx, deadline-uptime(), changed) {
			return s.stopped()
		}
	}
	p.supply.CatchUpFrom(state.link)
	b, key, err := s.awaitBlock(state.link, nil)
	if err != nil {
		return err
	}
	if err := s.reader.SeekKeyframe(b, key); err != nil {
		return s.unreadable(err)
	}
	return nil
}

// newestKey returns the highest key that should be out. The first to come can be
// far older: a key is believed only as far as the blocks that we have.
func (s seatReader) newestKey(state playState) uint64 {
	if end := state.listing.End; end != nil {
		return programme.Stored(end).Max()
	}
	return 1 + uint64(max(-s.match.untilAirs(state.listing), 0)/s.play.Load().Interval)
}
