package replica

import (
	"context"
	"errors"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file takes a striped play's blocks, which come in pieces on several connections.

// ServeStripe takes pieces for the play's line from its own player, until either ends.
func (c *Copy) ServeStripe(l *gossip.Line, request *pb.PlayerStripe) {
	s := c.admitStripe(l, request.Fresh)
	if s == nil {
		l.Refuse(false, lane.NoStripe)
		return
	}
	defer s.stripes.Leave()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.striped--
	}()
	ctx := s.stripes.Context()
	defer context.AfterFunc(ctx, l.Abort)()
	l.SetPatience(0) // the line finds a dead player
	for err := l.Send(&pb.HostStripe{}); err == nil; {
		var piece pb.PlayerPiece
		if err = l.Receive(&piece, lane.MaxMessage); err == nil {
			err = s.joiner.add(ctx, &piece)
			c.mu.Lock()
			s.gaps.Arriving(piece.Block, c.Uptime())
			c.mu.Unlock()
		}
		if errors.Is(err, errPiece) {
			_ = l.Blame(err)
		} else if errors.Is(err, errStuck) { // the player starts afresh, and is asked for the gap
			s.line.Abort()
		}
	}
}

func (c *Copy) admitStripe(l *gossip.Line, fresh uint64) *Line {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.line
	if s == nil || !c.heard || s.line.Peer() != l.Peer() || s.striped > gossip.Spares || !s.stripes.Enter() {
		return nil
	}
	s.striped++
	s.fresh = fresh
	return s
}

// takeStriped takes a block as if it had come in the last report. The next tells of an error.
func (s *Line) takeStriped(block []byte) {
	defer s.taking.Take()()
	if s.err == nil && s.last != nil {
		s.err = s.take(&pb.PlayerReport{Have: s.last.Have, State: s.last.State, Paused: s.last.Paused, Block: block})
	}
}

// promised returns the blocks that are on their way unasked. The caller holds the copy's lock.
func (s *Line) promised() blocks.Set {
	if s.fresh == 0 {
		return blocks.Set{}
	}
	return blocks.Span(max(s.fresh, s.arrived+1), s.copy.Play.MaxNumber())
}

// inTransit returns those of them that are too young to count as missing.
func (c *Copy) inTransit() blocks.Set {
	old, _ := c.Aged(ShortestOutage)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.line == nil {
		return blocks.Set{}
	}
	return c.line.promised().Minus(blocks.Span(1, old))
}

// Missing returns the blocks that are known to be sealed, and should have come.
func (c *Copy) Missing() blocks.Set {
	known, _, _ := c.Progress()
	return blocks.Span(1, known).Minus(c.inTransit()).Minus(c.Store.Have())
}
