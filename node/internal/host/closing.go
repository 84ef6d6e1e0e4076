package host

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// CloseMatch lets no new round start. Those under way are recorded and shown to
// their end, and the match stays watchable until it is deleted. A play that began
// earlier, out of touch, is still taken, so spectators are told only when every recorder
// has answered or the grace is over. Closing it again changes nothing.
func (h *Host) CloseMatch(name string) error {
	m, err := h.Match(name)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tasks.Context().Err() != nil {
		return fault.ErrClosed
	}
	if !m.closedAt.IsZero() {
		return nil
	}
	m.closedAt = h.cfg.Machine.Now()
	if err := m.save(m.log); err != nil {
		m.closedAt = time.Time{}
		return h.cfg.DiskError(err)
	}
	m.beginClosing()
	m.report(m.listSeats()) // tend tries again
	return nil
}

// beginClosing tells the recorders. The caller holds m.mu.
func (m *Match) beginClosing() {
	m.graceFrom = m.host.cfg.Machine.Uptime()
	m.isClosed.Store(true)
	m.closing.Raise()
	m.happened("closing", "", 0, "The match takes no new rounds.")
}

var errMatchClosed = errors.New("the match is closed; ask the organiser for a ticket to the next one")

// mayRejoin reports whether a play could be another copy of a game that the match has.
// The caller holds m.mu.
func (m *Match) mayRejoin(play *blocks.Play) bool {
	return m.terms.SameGame && slices.ContainsFunc(m.plays, func(r *hostPlay) bool {
		return r.copy != nil && bytes.Equal(r.gameID, play.GameID) && (len(r.gameID) > 0 || r.fact.GetEnd() == nil && !r.copy.recording().Ended)
	})
}

// tooLate reports whether a play that the host has not seen began after the match was
// closed. One that began before that, out of touch, is not to be lost. A live play's ages
// say when it began; a journal's may have been stopped for a while, so its player's clock
// is believed too. The caller holds m.mu.
func (m *Match) tooLate(play *blocks.Play, report *pb.PlayerReport) bool {
	if m.closedAt.IsZero() || report.GetState() != pb.PlayState_PLAY_STATE_LIVE && !play.Started.After(m.closedAt) {
		return false
	}
	var running time.Duration
	for _, a := range holder.DecodeAges(report.GetAges()) {
		running = max(running, a.Age+time.Duration(min(a.Number, play.MaxNumber()))*play.Interval)
	}
	return running+play.Interval < m.host.cfg.Machine.Now().Sub(m.closedAt)
}
