package player

import (
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file finds the match of a play. A tournament's play is sealed before that is known, and
// only its age leaves the machine until the host has named one.

var (
	errBetweenMatches = errors.New("it began while its player had no open match")
	errOtherTerms     = errors.New("it was recorded before its match's settings were known")
)

// A place is the match that a play is delivered to.
type place struct {
	terms ticket.Terms
	net   *gossip.Match
	leave func()
}

// An unplaced is the error of a play that is in no match. match is one that would take a copy of it.
type unplaced struct {
	error
	match *ticket.Terms
}

func (u unplaced) Unwrap() error { return u.error }

// place joins the match of a journal's play, which began so long ago.
func (p *Player) place(ctx context.Context, j *Journal, age func() time.Duration) (*place, error) {
	t := j.ticket
	if t.Terms.IsTournament() {
		match, err := p.matchOf(ctx, j, age)
		if err != nil {
			return nil, err
		}
		t = t.For(match)
	}
	net, leave, err := p.matches.join(t)
	if err != nil {
		return nil, err
	}
	return &place{t.Terms, net, leave}, nil
}

func (p *Player) matchOf(ctx context.Context, j *Journal, age func() time.Duration) (ticket.Terms, error) {
	if match, ok := j.ticket.Terms.MatchOf(j.placed); ok {
		return match, nil
	}
	if j.unsent.GetFinal() {
		return ticket.Terms{}, unplaced{error: errors.New(j.unsent.Reason)}
	}
	match, err := p.ask(ctx, j.ticket, func(call *pb.PlaceCall) {
		if call.AgeMs = uint64(max(age(), 0).Milliseconds()); j.Terms.InTournament() {
			call.Expected = j.Terms.ID[:]
		}
	})
	switch {
	case err != nil:
		return match, err
	case !match.Takes(j.Terms):
		return match, unplaced{errOtherTerms, &match}
	}
	j.placed = match.Encode()
	_ = j.Store.Note(pb.Marshal(&pb.Note{Placed: j.placed})) // or else the host is asked again
	return match, nil
}

// explain returns the error of a call for a play's match. If the host does not know that match, its
// tournament is asked whether it is lost for good, as one is that was created after a backup.
func (p *Player) explain(ctx context.Context, j *Journal, match ticket.Terms, err error) error {
	if refusal, ok := errors.AsType[*gossip.Refusal](err); !ok || !refusal.NoMatch || refusal.Final || !j.ticket.Terms.IsTournament() {
		return err
	}
	_, answer := p.ask(ctx, j.ticket, func(call *pb.PlaceCall) { call.Expected = match.ID[:] })
	if _, lost := errors.AsType[unplaced](answer); lost && !errors.Is(answer, errBetweenMatches) {
		return answer
	}
	return err
}

// ask calls a tournament's place lane. fill is called just before the question is sent.
func (p *Player) ask(ctx context.Context, t ticket.Ticket, fill func(*pb.PlaceCall)) (none ticket.Terms, _ error) {
	net, leave, err := p.matches.join(t)
	if err != nil {
		return none, err
	}
	defer leave()
	l, err := net.CallHost(ctx, lane.Place)
	if err != nil {
		return none, err
	}
	defer l.Close()
	call, reply := &pb.PlaceCall{Seat: t.Seat, Signature: lane.Proof(l, t)}, &pb.PlaceReply{}
	if fill(call); l.Send(call) != nil {
		return none, gossip.ErrUnreachable
	} else if err := l.Receive(reply, lane.MaxMessage); err != nil {
		return none, err
	}
	switch match, ok := t.Terms.MatchOf(reply.Match); {
	case ok:
		return match, nil
	case reply.Problem != "":
		return none, unplaced{error: errors.New(names.Line(reply.Problem))}
	}
	return none, unplaced{error: errBetweenMatches}
}
