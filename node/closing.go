package node

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// deletedFolder holds a match between the rename that deletes it and its removal.
const deletedFolder = "deleted"

// CloseMatch lets no new round start. Those under way are recorded and shown to
// their end, and the match stays watchable until it is deleted. A play that began
// earlier, out of touch, is still taken. Closing it again changes nothing.
func (h *Host) CloseMatch(name string) error {
	m, err := h.Match(name)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.crew.ctx.Err() != nil {
		return errClosed
	}
	if !m.closedAt.IsZero() {
		return nil
	}
	m.closedAt = h.cfg.Machine.Now()
	if err := m.save(m.log); err != nil {
		m.closedAt = time.Time{}
		return h.cfg.diskError(err)
	}
	m.happened("closing", "", 0, "The match takes no new rounds.")
	m.report(m.listSeats()) // tend tries again
	return nil
}

// tooLate reports whether a play that the host has not seen would start a round after
// the match was closed. One that began before that, out of touch, is not to be lost. A
// live play's ages say when it began; a journal's may have been stopped for a while, so
// its player's clock is believed too. The caller holds m.mu.
func (m *Match) tooLate(play *blocks.Play, report *pb.PlayerReport) bool {
	rejoins := m.terms.sameGame && slices.ContainsFunc(m.plays, func(r *hostPlay) bool {
		return r.copy != nil && bytes.Equal(r.gameID, play.GameID) && (len(r.gameID) > 0 || r.fact.GetEnd() == nil && !r.copy.recording().Ended)
	})
	if m.closedAt.IsZero() || rejoins || report.GetState() != pb.PlayState_PLAY_STATE_LIVE && !play.Started.After(m.closedAt) {
		return false
	}
	var running time.Duration
	for _, a := range decodeAges(report.GetAges()) {
		running = max(running, a.Age+time.Duration(min(a.Number, play.MaxNumber()))*play.Interval)
	}
	return running+play.Interval < m.host.cfg.Machine.Now().Sub(m.closedAt)
}

// DeleteMatch stops a match at once, and removes its folder with its tickets and
// its archives.
func (h *Host) DeleteMatch(name string) error {
	h.admin.Lock()
	defer h.admin.Unlock()
	h.mu.Lock()
	m, err := h.find(name)
	if h.closed {
		err = errClosed
	}
	if err == nil {
		h.matches = slices.DeleteFunc(slices.Clone(h.matches), func(other *Match) bool { return other == m })
	}
	h.mu.Unlock()
	if err != nil {
		return err
	}
	_ = m.stop() // what could not be saved is about to go
	m.writing.Lock()
	defer m.writing.Unlock()
	// After the rename, a crash cannot leave half a match.
	trash := filepath.Join(h.cfg.Dir, deletedFolder)
	if err := errors.Join(os.RemoveAll(trash), os.Rename(m.dir, trash)); err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !h.closed {
			_, _ = h.resume(filepath.Base(m.dir)) // or else the next host does
		}
		return h.cfg.diskError(err)
	}
	h.sweepDeleted()
	m.logger.Info("A match has been deleted.")
	return nil
}

func (h *Host) sweepDeleted() {
	if err := os.RemoveAll(filepath.Join(h.cfg.Dir, deletedFolder)); err != nil {
		h.cfg.Logger.Warn("Some files of a deleted match are still there.", "error", err)
	}
}
