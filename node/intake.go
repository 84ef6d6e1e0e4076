package node

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file decides whether the host takes a play that a player offers.

func refuse(final bool, format string, args ...any) *gossip.Refusal {
	return &gossip.Refusal{Final: final, Reason: fmt.Sprintf(format, args...)}
}

// serveSeat answers a player's line.
func (m *Match) serveSeat(ctx context.Context, l *gossip.Line) {
	var open pb.PlayerOpen
	if l.Receive(&open, maxSeatExtra) != nil {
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
		return nil, refuse(true, "%v", err)
	}
	if play.Match != m.terms.id || play.Interval != m.terms.interval || play.SameGame != m.terms.sameGame || len(play.GameID) > maxGameID {
		return nil, refuse(true, "that play does not fit this match; ask the organiser for a player ticket")
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.seated(play) {
		return nil, refuse(true, "%v", errWithdrawn)
	}
	r, refusal := m.playFor(play, open)
	if refusal != nil {
		return nil, refusal
	}
	if block := r.copy.conflicting(); block != 0 {
		return nil, refuse(true, "%s; start a new play", conflictProblem(block))
	}
	m.stirred.raise()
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
			return nil, refuse(true, "another play's id starts like this one's; start a new play")
		case r.seat == play.Seat && r.copy != nil && r.copy.connectedAs(live):
			busy++
		}
	}
	// The opening is public once it is announced. The seed shows that this is the seat.
	if round != nil && round.seedHash != sha256.Sum256(open.Seed) {
		return nil, refuse(true, "that is not the play's seed")
	}
	// Plays being recorded are counted apart, so a new one never waits for old ones.
	if busy >= maxRepairs {
		return nil, refuse(false, "it is taking %d other plays of this seat; this one waits in the journal", busy)
	}
	if round == nil && m.tooLate(play, open.Report) {
		return nil, refuse(true, "the match is closed; ask the organiser for a ticket to the next one")
	}
	if round == nil && len(m.plays) >= maxPlays {
		return nil, refuse(true, "the match has %d plays, which is the limit; ask the organiser for a new match", maxPlays)
	}
	if round != nil && m.load(round) == nil {
		return round, nil
	}

	if len(open.Seed) != 32 {
		return nil, refuse(true, "that is not the play's seed")
	}
	if _, err := play.HolderChain([32]byte(open.Seed)); err != nil {
		return nil, refuse(true, "that is not the play's seed")
	}
	fresh := round == nil
	if fresh {
		round = &hostPlay{id: play.ID, seat: play.Seat, seedHash: sha256.Sum256(open.Seed), gameID: play.GameID}
	}
	if !m.report(m.createCopy(round, play, open.Seed, fresh)) {
		return nil, refuse(false, "it cannot write to its disk; the play waits in the journal")
	}
	return round, nil
}

// createCopy starts the host's copy of a play, in place of one that is unreadable.
func (m *Match) createCopy(r *hostPlay, play *blocks.Play, seed []byte, fresh bool) error {
	dir := m.playDir(play.ID)
	err := m.load(r)
	if errors.Is(err, blocks.ErrDamaged) {
		err = os.Rename(dir, fmt.Sprint(dir, ".damaged-", m.host.cfg.Machine.Now().Unix()))
	}
	if r.copy == nil && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		var store *blocks.Store
		if store, err = blocks.CreateStore(dir, marshal(&pb.StoreHead{Opening: play.Bytes(), Seed: seed})); err == nil {
			err = errors.Join(store.Close(), m.load(r))
		}
	}
	if err != nil || !fresh {
		return err
	}
	m.plays = append(m.plays, r)
	if err := m.save(m.log); err != nil {
		m.plays = m.plays[:len(m.plays)-1]
		_ = r.unload() // the first error is the one to report
		return err
	}
	r.copy.record("opened", blocks.Set{}, 0)
	return nil
}
