package view

import (
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// keyframePatience is how long a viewer that has a key waits for a newer one, before
// it chooses its keyframe.
const keyframePatience = 2 * time.Second

// A seatReader reads a round that is one seat's play.
type seatReader struct{ *cursor }

func (s seatReader) start(target time.Duration) (first uint64, err error) {
	p := s.play.Load()
	if err = s.moveTo(p); err == nil && target > 0 {
		err = s.seekKeyframe(p, target)
	}
	if err != nil {
		return 0, err
	}
	p.supply.CatchUpFrom(s.reader.Next())
	return s.reader.Next(), nil
}

func (s seatReader) nextBlock() ([]blocks.Record, error) {
	records, err := s.readBlock()
	if err != nil {
		return nil, err
	}
	if ended, _ := s.reader.Ended(); !ended {
		return records, nil
	}
	if problem := programme.WhatIsMissing(s.reader, blocks.Set{}, 0); problem != "" {
		return records, s.incomplete(problem)
	}
	return records, io.EOF
}

// seekKeyframe moves the reader to the newest keyframe that is not after target, and may be shown.
func (s seatReader) seekKeyframe(p *Play, target time.Duration) error {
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
	for deadline := uptime() + keyframePatience; !s.hasNewestKey(state) && uptime() < deadline; state, changed = p.watch() {
		if !task.Pause(s.ctx, deadline-uptime(), changed) {
			return s.stopped()
		}
	}
	if s.match.Behind > 0 && !state.old {
		target = min(target, state.shown(s.match).released)
	}
	b, key, err := s.search(p, state.link, target)
	if b == nil {
		return err
	}
	if err := s.reader.SeekKeyframe(b, key); err != nil {
		return s.unreadable(err)
	}
	return nil
}

// search returns the block, up to last, that points to the newest keyframe at target, or nil if
// that is the play's start. Whatever is asked for is fetched from there on, so it guesses by the
// mean time in a block before it bisects. A block that cannot be had counts as too late: reading stops at it.
func (s seatReader) search(p *Play, last uint64, target time.Duration) (found *blocks.Block, foundKey keys.Key, _ error) {
	const guesses = 4
	low, high := uint64(0), last+1 // block low is not after target, and block high is
	step := p.Interval
	if b := p.highest(); b != nil { // a heavy game has several in an interval
		step = min(step, max(b.Time/time.Duration(b.Number), time.Millisecond))
	}
	for n, tries := uint64(target/step)+1, 0; high-low > 1; tries++ {
		if n = min(max(n, low+1), high-1); tries >= guesses {
			n = (low + high) / 2
		}
		p.supply.CatchUpFrom(n)
		b, key, err := s.awaitBlock(n, nil)
		switch {
		case s.ctx.Err() != nil:
			return nil, keys.Key{}, s.stopped()
		case err != nil:
			high = n
		case b.Time <= target:
			low, n, found, foundKey = n, n+uint64((target-b.Time)/step), b, key
		default:
			if mark, err := s.reader.Peek(b, key); err == nil && mark.Keyframe && mark.KeyframeTime <= target {
				return b, key, nil
			}
			high, n = n, n-min(n, uint64((b.Time-target)/step))
		}
	}
	return found, foundKey, nil
}

// hasNewestKey reports whether the highest key that should be out has come. The first to come can be
// far older: a key is believed only as far as the blocks that we have.
func (s seatReader) hasNewestKey(state playState) bool {
	if end := state.listing.End; end != nil {
		return state.link >= programme.Stored(end).Max()
	}
	p, aired := s.play.Load(), max(-s.match.untilAirs(state.listing), 0)
	highest := p.highest()
	return state.link > uint64(aired/p.Interval) && (highest == nil || highest.Time >= aired)
}
