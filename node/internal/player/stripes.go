package player

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	// A play is striped once it is plainBurst bytes ahead of plainRate bytes a second. On a lossy
	// path one connection carries about three times that, and a circuit takes as much as the play.
	plainRate  = 32 << 10
	plainBurst = 128 << 10
	// A spare connection that cannot be made is tried again less and less often, up to lastRedial.
	lastRedial = time.Minute
)

// A scale goes by the blocks' own times, so a light play's backlog needs no stripes.
type scale struct {
	excess float64
	at     time.Duration
}

// tips adds a block, and reports whether the play needs stripes.
func (s *scale) tips(size int, at time.Duration) bool {
	s.excess = max(s.excess-plainRate*(at-s.at).Abs().Seconds(), 0) + float64(size)
	s.at = at
	return s.excess > plainBurst
}

// stripes carry a play's blocks beside its line, in pieces, each on whichever connection
// is free. If one breaks the line ends, and on the next the host asks for what was lost.
type stripes struct {
	net     *gossip.Match
	request *pb.PlayerStripe
	// senders are the line's.
	senders *task.Group
	pieces  chan *pb.PlayerPiece
	serial  uint64 // belongs to send
}

// openStripes returns once the host has taken the first, which is on the line's own connection.
// The others join it as they are dialled.
func openStripes(net *gossip.Match, senders *task.Group, request *pb.PlayerStripe) (*stripes, error) {
	s := &stripes{net: net, request: request, senders: senders, pieces: make(chan *pb.PlayerPiece)}
	first, err := s.greet(net.CallHost(senders.Context(), lane.Stripe))
	if err != nil {
		return nil, err
	}
	senders.Go(func(ctx context.Context) { s.carry(ctx, first) })
	for nth := range gossip.Spares {
		senders.Go(func(ctx context.Context) { s.addSpare(ctx, nth) })
	}
	return s, nil
}

func (s *stripes) greet(l *gossip.Line, err error) (*gossip.Line, error) {
	if err != nil {
		return nil, err
	}
	if err = l.Send(s.request); err == nil {
		err = l.Receive(&pb.HostStripe{}, lane.MaxMessage)
	}
	if err != nil {
		l.Abort()
		return nil, err
	}
	return l, nil
}

func (s *stripes) addSpare(ctx context.Context, nth int) {
	for wait := lane.RedialEvery; ; wait = min(2*wait, lastRedial) {
		l, err := s.greet(s.net.CallHostOnSpare(ctx, lane.Stripe, nth))
		if err == nil {
			s.carry(ctx, l)
			return
		}
		if !task.Sleep(ctx, wait) {
			return
		}
	}
}

func (s *stripes) carry(ctx context.Context, l *gossip.Line) {
	defer l.Abort()
	s.senders.Go(func(context.Context) {
		l.AwaitEnd()
		// A host that ends the line ends its stripes too, and its last word must be heard first.
		task.Sleep(ctx, lane.Heartbeat)
		s.senders.Cancel()
	})
	for {
		select {
		case <-ctx.Done():
			return
		case piece := <-s.pieces:
			if l.Send(piece) != nil {
				return
			}
		}
	}
}

// send returns false if ctx ends before every piece is on its way.
func (s *stripes) send(ctx context.Context, b *blocks.Block) bool {
	left := len(b.Bytes())
	for data := range slices.Chunk(b.Bytes(), lane.PieceSize) {
		left -= len(data)
		select {
		case <-ctx.Done():
			return false
		case s.pieces <- &pb.PlayerPiece{Serial: s.serial, Block: b.Number, Data: data, Last: left == 0}:
			s.serial++
		}
	}
	return true
}

// lacksStripes reports a host that has no such lane.
func lacksStripes(err error) bool {
	refusal, refused := errors.AsType[*gossip.Refusal](err)
	return refused && refusal.Final
}
