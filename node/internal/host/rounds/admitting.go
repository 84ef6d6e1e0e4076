package rounds

import (
	"bytes"
	"context"
	"crypto/sha256"
	"math"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file decides whether the host takes a play that a player offers.

// ServeSeat answers a player's line.
func (r *Rounds) ServeSeat(ctx context.Context, l *gossip.Line) {
	var open pb.PlayerOpen
	if l.Receive(&open, lane.MaxMessage) != nil {
		return
	}
	var line *replica.Line
	play, refusal := r.check(&open)
	if refusal == nil && !r.table.KnowsSeed(play.ID) {
		refusal = r.seeds.check(ctx, play, open.Seed)
	}
	if refusal == nil && !r.do(func() { line, refusal = r.admit(l, play, &open) }) {
		return
	}
	if refusal != nil {
		l.Refuse(refusal.Final, refusal.Reason)
		return
	}
	line.Serve(ctx, open.Report)
}

// ServeStripe answers a further line for a play that has one.
func (r *Rounds) ServeStripe(l *gossip.Line) {
	var request pb.PlayerStripe
	if l.Receive(&request, lane.MaxMessage) != nil {
		return
	}
	var id [32]byte
	copy(id[:], request.Play)
	var c *replica.Copy
	if p := r.table.Get(id); p != nil {
		c = p.Copy()
	}
	if c == nil {
		l.Refuse(false, lane.NoStripe)
		return
	}
	c.ServeStripe(l, &request)
}

func (r *Rounds) check(open *pb.PlayerOpen) (*blocks.Play, *gossip.Refusal) {
	play, err := blocks.ParsePlay(open.Opening)
	switch t := r.match.Terms; {
	case err != nil:
		return nil, lane.Refuse(true, "%v", err)
	case t.IsTournament() || play.Match != t.Scope() || play.Interval != t.Interval || play.SameGame != t.SameGame || len(play.GameID) > ticket.MaxGameID:
		return nil, lane.Refuse(true, "that play does not fit this match; ask the organiser for a player ticket")
	case !r.match.Seated(play): // a host that has been restored may yet learn of the ticket
		return nil, lane.Refuse(r.match.Settled(), "%v", base.ErrWithdrawn)
	}
	return play, nil
}

func (r *Rounds) admit(l *gossip.Line, play *blocks.Play, open *pb.PlayerOpen) (*replica.Line, *gossip.Refusal) {
	defer r.match.Wake.Raise()
	r.takeUpGrants(open.Grants)
	p := r.table.Named([8]byte(play.ID[:8]))
	late := p == nil && r.tooLate(play, open)
	switch busy, places := r.places(p, play.Seat, open); {
	case p != nil && p.ID != play.ID:
		return nil, lane.Refuse(true, "another play's id starts like this one's; start a new play")
	case busy >= places:
		return nil, lane.Refuse(false, "it is taking %d other plays of this seat; this one waits in the journal", busy)
	case !isSeed(open.Seed, play, p): // the opening is public once it is announced
		return nil, lane.Refuse(true, wrongSeed)
	case late && !r.mayRejoin(play):
		return nil, lane.Refuse(true, "%v", replica.ErrMatchClosed)
	case p == nil && r.table.Len() >= ticket.MaxPlays:
		return nil, lane.Refuse(true, "the match has %d plays, which is the limit; ask the organiser for a new match", ticket.MaxPlays)
	}
	fresh := p == nil
	if fresh {
		p = &plays.Play{ID: play.ID, Seat: play.Seat, GameID: play.GameID, MustJoin: late}
		r.table.Start(p)
	}
	if err := r.table.OpenOrStart(p, play, open.Seed); err != nil {
		if _ = r.match.Writer.Report(err); fresh {
			r.table.Remove(p, &store.Batch{}) // it has not been saved
			_ = r.table.PutAway(p)            // the first error is the one to report
		}
		return nil, lane.Refuse(false, "it cannot write to its disk; the play waits in the journal")
	}
	if fresh {
		p.Copy().Record("opened", blocks.Set{}, 0)
	}
	if block := p.Copy().Conflicting(); block != 0 {
		return nil, lane.Refuse(true, "%s; start a new play", programme.ConflictProblem(block))
	}
	p.Copy().HearAge(open.AgeMs)
	return p.Copy().Connect(l), nil
}

// places returns how many of a seat's lines are busy with plays of this kind other than p, and how many may be.
// Plays being recorded are counted apart, so a new one never waits for old ones.
func (r *Rounds) places(p *plays.Play, seat string, open *pb.PlayerOpen) (busy, places int) {
	live := open.Report.GetState() == pb.PlayState_PLAY_STATE_LIVE
	for _, other := range r.table.Live() {
		if c := other.Copy(); other != p && other.Seat == seat && c != nil && c.ConnectedAs(live) {
			busy++
		}
	}
	if live {
		return busy, lane.MaxLive
	}
	return busy, lane.MaxRepairs
}

// isSeed walks the chain only if known, the host's entry for the play, cannot tell, and play has not been walked with that seed.
func isSeed(seed []byte, play *blocks.Play, known *plays.Play) bool {
	if len(seed) != 32 {
		return false
	}
	if known != nil && known.SeedHash != [32]byte{} {
		return known.SeedHash == sha256.Sum256(seed)
	}
	_, err := play.HolderChain([32]byte(seed))
	return err == nil
}

// tooLate reports whether a play that the host has not seen began after the match was
// closed. One that began before that, out of touch, is not to be lost. A live play's ages
// say when it began; a journal's may have been stopped for a while, so its player's clock
// is believed too. So it is of a live play that says it is that old, as a resumed one does.
func (r *Rounds) tooLate(play *blocks.Play, open *pb.PlayerOpen) bool {
	closedAt, closed := r.match.ClosedAt()
	said, since := time.Duration(min(open.AgeMs, math.MaxUint32))*time.Millisecond, r.match.Now().Sub(closedAt)
	if !closed || (open.Report.GetState() != pb.PlayState_PLAY_STATE_LIVE || said >= since) && !play.Started.After(closedAt) {
		return false
	}
	var running time.Duration
	for _, a := range holder.DecodeAges(open.Report.GetAges()) {
		began := a.Age + time.Duration(min(a.Number, play.MaxNumber()))*play.Interval
		if said > a.Age { // a heavy game has several blocks in an interval
			began = min(began, said)
		}
		running = max(running, began)
	}
	return running+play.Interval < since
}

// mayRejoin reports whether a play could be another copy of a game that the match has.
func (r *Rounds) mayRejoin(play *blocks.Play) bool {
	return r.match.Terms.SameGame && slices.ContainsFunc(r.table.Live(), func(p *plays.Play) bool {
		return p.Copy() != nil && bytes.Equal(p.GameID, play.GameID) && (len(p.GameID) > 0 || !p.Finished() && !p.Copy().Recording().Ended)
	})
}
