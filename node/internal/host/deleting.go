package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/statefile"
)

const (
	// deletedFolder holds a match between the rename that deletes it and its removal.
	deletedFolder = "deleted"
	// gravesFile lists the last maxGraves deleted matches, whose tickets are told so.
	gravesFile = "graves"
	maxGraves  = 4096
)

// DeleteMatch stops a match at once, and removes its folder with its tickets and
// its archives. Its viewers end with [ErrIncomplete].
func (h *Host) DeleteMatch(name string) (*Match, error) {
	m, _ := h.Match(name)
	return m, h.deleteMatch(name)
}

func (h *Host) deleteMatch(name string) error {
	h.admin.Lock()
	defer h.admin.Unlock()
	h.mu.Lock()
	m, err := h.find(name)
	if h.closed {
		err = fault.ErrClosed
	}
	if err == nil {
		h.matches = slices.DeleteFunc(slices.Clone(h.matches), func(other *Match) bool { return other == m })
	}
	h.mu.Unlock()
	if err != nil {
		return err
	}
	m.tasks.Stop() // so that nothing is listed after the last word
	m.sayDeleted()
	h.node.Bury(m.terms.ID, m.secret.Admission())
	_ = m.stop() // what could not be saved is about to go
	m.writing.Lock()
	defer m.writing.Unlock()
	// After the rename, a crash cannot leave half a match.
	trash := filepath.Join(h.cfg.Dir, deletedFolder)
	if err := errors.Join(os.RemoveAll(trash), disk.Rename(m.dir, trash)); err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !h.closed {
			_, _ = h.resume(filepath.Base(m.dir)) // or else the next host does
		}
		return h.cfg.DiskError(err)
	}
	h.sweepDeleted()
	h.graves.Graves = append(newest(h.graves.Graves, maxGraves-1), &pb.Grave{Match: m.terms.ID[:], Admission: new(m.secret.Admission())[:]})
	if err := statefile.Save(filepath.Join(h.cfg.Dir, gravesFile), &h.graves); err != nil {
		m.logger.Warn("After a restart, this match's tickets will not be told that it was deleted.", "error", h.cfg.DiskError(err))
	}
	m.logger.Info("A match has been deleted.")
	return nil
}

// sayDeleted tells the spectators and relays that are there. The others are told when they call.
// If the folder then stays, the match's next start takes the word back.
func (m *Match) sayDeleted() {
	m.mu.Lock()
	fact := &pb.MatchFact{Seats: m.programme.Match().Seats, Closed: true, Deleted: true}
	told := m.audience()+len(m.relays) > 0 && m.publish(gossip.Fact{Key: programme.MatchKey, Value: pb.Marshal(fact)}) == nil
	m.mu.Unlock()
	if told {
		time.Sleep(lane.LastWordTime)
	}
}

func (h *Host) sweepDeleted() {
	if err := os.RemoveAll(filepath.Join(h.cfg.Dir, deletedFolder)); err != nil {
		h.cfg.Logger.Warn("Some files of a deleted match are still there.", "error", err)
	}
}

func (h *Host) restoreGraves() {
	if err := statefile.Load(filepath.Join(h.cfg.Dir, gravesFile), &h.graves); err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.cfg.Logger.Warn("The list of deleted matches is lost.", "error", err)
	}
	for _, g := range h.graves.Graves {
		if len(g.Match) == 16 && len(g.Admission) == 32 {
			h.node.Bury([16]byte(g.Match), [32]byte(g.Admission))
		}
	}
}
