package host

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file decides whether the host takes a play that a player offers.

// serveSeat answers a player's line.
func (m *Match) serveSeat(ctx context.Context, l *gossip.Line) {
	var open pb.PlayerOpen
	if l.Receive(&open, lane.MaxMessage) != nil {
		return
	}
	s, refusal := m.admit(l, &open)
	if refusal != nil {
		l.Refuse(refusal.Final, refusal.Reason)
		return
	}
	s.serve(ctx, open.Report)
}

func (m *Match) admit(l *gossip.Line, open *pb.PlayerOpen) (*seatLine, *gossip.Refusal) {
	play, err := blocks.ParsePlay(open.Opening)
	if err != nil {
		return nil, lane.Refuse(true, "%v", err)
	}
	if play.Match != m.terms.ID || play.Interval != m.terms.Interval || play.SameGame != m.terms.SameGame || len(play.GameID) > ticket.MaxGameID {
		return nil, lane.Refuse(true, "that play does not fit this match; ask the organiser for a player ticket")
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.seated(play) {
		return nil, lane.Refuse(true, "%v", errWithdrawn)
	}
	m.takeUpGrants(open.Grants)
	r, refusal := m.playFor(play, open)
	if refusal != nil {
		return nil, refusal
	}
	if block := r.copy.conflicting(); block != 0 {
		return nil, lane.Refuse(true, "%s; start a new play", programme.ConflictProblem(block))
	}
	m.stirred.Raise()
	return r.copy.connect(l), nil
}

// playFor returns the host's entry for a play with its copy open, making both if need be.
func (m *Match) playFor(play *blocks.Play, open *pb.PlayerOpen) (*hostPlay, *gossip.Refusal) {
	var round *hostPlay
	busy, live := 0, open.Report.GetState() == pb.PlayState_PLAY_STATE_LIVE
	for _, r := range m.plays {
		switch {
		case r.id == play.ID:
			round = r
		case bytes.Equal(r.id[:8], play.ID[:8]): // peers name a play by these bytes
			return nil, lane.Refuse(true, "another play's id starts like this one's; start a new play")
		case r.seat == play.Seat && r.copy != nil && r.copy.connectedAs(live):
			busy++
		}
	}
	// Plays being recorded are counted apart, so a new one never waits for old ones.
	if busy >= lane.MaxRepairs {
		return nil, lane.Refuse(false, "it is taking %d other plays of this seat; this one waits in the journal", busy)
	}
	// The opening is public once it is announced. The seed shows that this is the seat.
	if !isSeed(open.Seed, play, round) {
		return nil, lane.Refuse(true, "that is not the play's seed")
	}
	late := round == nil && m.tooLate(play, open.Report)
	if late && !m.mayRejoin(play) {
		return nil, lane.Refuse(true, "%v", errMatchClosed)
	}
	if round == nil && len(m.plays) >= ticket.MaxPlays {
		return nil, lane.Refuse(true, "the match has %d plays, which is the limit; ask the organiser for a new match", ticket.MaxPlays)
	}
	fresh := round == nil
	if fresh {
		round = &hostPlay{id: play.ID, seat: play.Seat, mustJoin: late}
		m.addPlay(round)
	}
	if err := m.openCopy(round, play, open.Seed); err != nil {
		if m.report(err); fresh {
			m.plays = m.plays[:len(m.plays)-1]
			_ = round.unload() // the first error is the one to report
		}
		return nil, lane.Refuse(false, "it cannot write to its disk; the play waits in the journal")
	}
	if fresh {
		round.copy.record("opened", blocks.Set{}, 0)
	}
	return round, nil
}

// isSeed walks the chain only if known, the host's entry for the play, cannot tell.
func isSeed(seed []byte, play *blocks.Play, known *hostPlay) bool {
	if len(seed) != 32 {
		return false
	}
	if known != nil && known.seedHash != [32]byte{} {
		return known.seedHash == sha256.Sum256(seed)
	}
	_, err := play.HolderChain([32]byte(seed))
	return err == nil
}

// openCopy opens the host's copy of a play, or starts one if there is none that can be read.
func (m *Match) openCopy(r *hostPlay, play *blocks.Play, seed []byte) error {
	err := m.load(r)
	if gone(err) {
		if err = m.replaceStore(play.ID, &pb.StoreHead{Opening: play.Bytes(), Seed: seed}); err == nil {
			err = m.load(r)
		}
	}
	if err == nil {
		err = r.copy.takeSeed(seed)
	}
	if err != nil || r.seedHash != [32]byte{} {
		return err
	}
	r.seedHash, r.gameID = sha256.Sum256(seed), play.GameID
	if err = m.save(m.log); err != nil {
		r.seedHash = [32]byte{}
	}
	return err
}
