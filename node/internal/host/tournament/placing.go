package tournament

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/billing"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// maxOver is how many of a seat's finished matches its recorder is told of.
const maxOver = 16

// A Draw is a tournament's matches as of one moment, oldest first. It never changes.
type Draw []*pb.MatchState

// At returns the newest match that was open at some time and had the seat then, or nil.
func (d Draw) At(seat string, unixMs int64) *pb.MatchState {
	for _, match := range slices.Backward(d) {
		s := seatIn(match, seat)
		if s != nil && max(match.CreatedUnixMs, s.SinceUnixMs) <= unixMs && (!s.Removed || unixMs < s.ChangedUnixMs) &&
			(match.ClosedUnixMs == 0 || unixMs < match.ClosedUnixMs) {
			return match
		}
	}
	return nil
}

func seatIn(match *pb.MatchState, name string) *pb.Seat {
	if i := slices.IndexFunc(match.Seats, func(s *pb.Seat) bool { return s.Name == name && !s.Caster }); i >= 0 {
		return match.Seats[i]
	}
	return nil
}

// Outlook tells a seat's recorder where its next game goes, and of the last closing that concerns it.
func (d Draw) Outlook(seat string, told *pb.HostPresence) {
	if next := d.At(seat, math.MaxInt64); next != nil {
		told.Next, told.NextTitle = next.Terms, billing.Latest(next).GetTitle()
	}
	for _, match := range d {
		if s := seatIn(match, seat); s != nil {
			if told.Unsettled && (s.Removed || match.ClosedUnixMs != 0) {
				told.Over = append(told.Over[max(len(told.Over)+1-maxOver, 0):], match.Terms.Id)
			}
			told.ClosingUnixMs = max(told.ClosingUnixMs, match.ClosedUnixMs)
			roster.TellVoids(match, seat, told)
		}
	}
}

// A Placer is the host's end of the place lane.
type Placer struct {
	Tournament *base.Match
	Draw       func() Draw
}

// Serve answers one call.
func (p Placer) Serve(_ context.Context, l *gossip.Line) {
	t, call := p.Tournament, &pb.PlaceCall{}
	if l.Receive(call, lane.MaxMessage) != nil {
		return
	}
	began := t.Now().Add(-time.Duration(min(call.AgeMs, math.MaxInt32)) * time.Millisecond)
	if t.Caller(l, false, call.Seat, call.Signature) == nil {
		return
	}
	reply := p.place(call, began)
	if !t.Settled() && (reply.Match == nil || !bytes.Equal(reply.Match.Id, call.Expected)) {
		l.Refuse(false, "it has just started, and may yet hear of newer matches")
		return
	}
	_ = l.Send(reply) // the caller asks again
}

func (p Placer) place(call *pb.PlaceCall, began time.Time) *pb.PlaceReply {
	draw := p.Draw()
	if call.Match != "" {
		return draw.named(call.Match, call.Seat, began.UnixMilli())
	}
	// An older match that is still open is not the one that was played.
	if len(call.Expected) > 0 && !slices.ContainsFunc(draw, func(m *pb.MatchState) bool { return bytes.Equal(m.Terms.Id, call.Expected) }) {
		return &pb.PlaceReply{Problem: "the host no longer has the match that it was recorded for"}
	}
	return &pb.PlaceReply{Match: draw.At(call.Seat, began.UnixMilli()).GetTerms()}
}

// named tells a player of no match but its own.
func (d Draw) named(name, seat string, beganUnixMs int64) *pb.PlaceReply {
	problem, takers := fmt.Sprintf("%s has no seat in a match %.64q", seat, name), []string(nil)
	for _, match := range d {
		s, asked := seatIn(match, seat), names.Same(match.Terms.Name, name)
		switch takes := match.ClosedUnixMs == 0 || beganUnixMs < match.ClosedUnixMs; {
		case s == nil || s.Removed:
		case takes && asked:
			return &pb.PlaceReply{Match: match.Terms}
		case takes:
			takers = append(takers, match.Terms.Name)
		case asked:
			problem = fmt.Sprintf("the match %q was closed before that game began", match.Terms.Name)
		}
	}
	if len(takers) == 0 {
		return &pb.PlaceReply{Problem: problem + ": ask the organiser to open one"}
	}
	return &pb.PlaceReply{Problem: problem + ": choose one of " + names.Some(takers, ", ")}
}
