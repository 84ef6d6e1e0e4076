package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"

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

// DeleteMatch stops a match at once, and removes its folder. It returns the match that was there.
func (h *Host) DeleteMatch(name string) (*Match, error) {
	defer h.admin.Take()()
	m, err := h.Match(name)
	if err != nil || h.tasks.Context().Err() != nil {
		return nil, cmp.Or(err, fault.ErrClosed)
	}
	h.mu.Lock()
	h.matches = slices.DeleteFunc(slices.Clone(h.matches), func(other *Match) bool { return other == m })
	delete(h.byName, names.Fold(name))
	h.mu.Unlock()
	admission := m.secret().Admission()
	_ = m.stop(func(s *session) { // what could not be saved is about to go
		s.sayDeleted()
		h.node.Bury(m.terms.ID, admission)
	})
	h.node.Bury(m.terms.ID, admission)
	defer m.writing.Take()()

	// After the rename, a crash cannot leave half a match.
	trash := filepath.Join(h.cfg.Dir, deletedFolder)
	if err := errors.Join(os.RemoveAll(trash), disk.Rename(m.dir, trash)); err != nil {
		_, _ = h.resume(filepath.Base(m.dir)) // or else the next host does
		return m, h.cfg.DiskError(err)
	}
	h.sweepDeleted()
	graves := h.graves.Graves
	h.graves.Graves = append(graves[max(len(graves)+1-maxGraves, 0):], &pb.Grave{Match: m.terms.ID[:], Admission: admission[:]})
	if err := statefile.Save(filepath.Join(h.cfg.Dir, gravesFile), &h.graves); err != nil {
		h.cfg.Logger.Warn("After a restart, this match's tickets will not be told that it was deleted.", "match", m.Name(), "error", h.cfg.DiskError(err))
	}
	h.cfg.Logger.Info("A match has been deleted.", "match", m.Name())
	return m, nil
}

// sayDeleted tells the spectators and relays that are there. The others are told when they call.
// If the folder then stays, the match's next start takes the word back.
func (s *session) sayDeleted() {
	s.Tasks.Stop() // so that nothing is listed after the last word
	var b store.Batch
	b.Publish(gossip.Fact{Key: programme.MatchKey, Value: pb.Marshal(&pb.MatchFact{Seats: s.Programme.Match().Seats, Closed: true, Deleted: true})})
	if s.relays.Audience()+len(s.Net.Relays()) > 0 && s.Writer.Commit(&b) == nil {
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
