package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/delaycast/delaycast/node/internal/host/store"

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

// Delete stops a match at once, and removes its folder. A tournament's matches go with it.
func (m *Match) Delete() error {
	h := m.host
	defer h.admin.Take()()
	if h.tasks.Context().Err() != nil || m.isStopped() {
		return fault.ErrClosed
	}
	if m.draw != nil {
		for _, match := range m.Matches() {
			if err := h.delete(match); err != nil {
				return err
			}
		}
	}
	return h.delete(m)
}

func (h *Host) delete(m *Match) error {
	h.registerOf(m).remove(m)
	admission := m.admission()
	_ = m.stop(func(s *session) { // what could not be saved is about to go
		s.sayDeleted()
		h.node.Bury(m.terms.ID, admission, m.terms.Noun())
	})
	h.node.Bury(m.terms.ID, admission, m.terms.Noun())
	defer m.writing.Take()()

	// After the rename, a crash cannot leave half a match.
	trash := filepath.Join(h.cfg.Dir, deletedFolder)
	err := os.RemoveAll(trash)
	if m.tournament != nil {
		err = cmp.Or(m.unlist(), err)
	}
	if err == nil {
		err = disk.Rename(m.dir, trash)
	}
	if err != nil {
		_, _ = h.resume(m.dir, false) // or else the next host does
		return h.cfg.DiskError(err)
	}
	h.sweepDeleted()
	graves := h.graves.Graves
	h.graves.Graves = append(graves[max(len(graves)+1-maxGraves, 0):], &pb.Grave{Match: m.terms.ID[:], Admission: admission[:], Tournament: m.terms.IsTournament()})
	if err := statefile.Save(filepath.Join(h.cfg.Dir, gravesFile), &h.graves); err != nil {
		h.cfg.Logger.Warn("After a restart, this match's tickets will not be told that it was deleted.", "match", m.Name(), "error", h.cfg.DiskError(err))
	}
	h.cfg.Logger.Info("A "+m.terms.Noun()+" has been deleted.", m.terms.Noun(), m.Name())
	return nil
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
			noun := "match"
			if g.Tournament {
				noun = "tournament"
			}
			h.node.Bury([16]byte(g.Match), [32]byte(g.Admission), noun)
		}
	}
}
