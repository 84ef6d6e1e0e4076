package host

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/archive"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is what the host does when its copy of a play is damaged or gone: it takes the
// blocks from an archive and, failing that, tells spectators what it can no longer serve.
// The callers hold m.mu.

// gone tells a store that will never open from one that does not just now.
func gone(err error) bool { return errors.Is(err, blocks.ErrDamaged) || errors.Is(err, fs.ErrNotExist) }

// archivesOf returns where the archives that hold a play belong.
func (m *Match) archivesOf(r *hostPlay) []string {
	if m.terms.SameGame {
		return []string{m.playArchive(r), m.gameArchive(r.number)}
	}
	return []string{m.playArchive(r)}
}

// archivedCopies yields what each archive that verifies holds of a play.
func (m *Match) archivedCopies(r *hostPlay) func(func(*blocks.ArchivedPlay) bool) {
	return func(yield func(*blocks.ArchivedPlay) bool) {
		for _, path := range m.archivesOf(r) {
			a, err := archive.Open(path)
			if err != nil {
				continue
			}
			i := slices.IndexFunc(a.File.Plays, func(p *blocks.ArchivedPlay) bool { return p.Play.ID == r.id })
			going := i < 0 || yield(a.File.Plays[i])
			if _ = a.Close(); !going { // it was only read
				return
			}
		}
	}
}

// replaceStore makes an empty store for a play, in place of one that is gone.
func (m *Match) replaceStore(id [32]byte, head *pb.StoreHead) error {
	dir := m.playDir(id)
	if _, err := moveAside(dir, dir, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	store, err := blocks.CreateStore(dir, pb.Marshal(head))
	if err != nil {
		return err
	}
	return store.Close()
}

// rebuild starts a play's copy again, with an archive's link in place of the seed. It
// fails with [fs.ErrNotExist] if no archive has the play.
func (m *Match) rebuild(r *hostPlay) (*holder.Stored, error) {
	for p := range m.archivedCopies(r) {
		if err := m.replaceStore(r.id, &pb.StoreHead{Opening: p.Play.Bytes(), LinkNumber: p.Link.Number, Link: p.Link.Value[:]}); err != nil {
			return nil, err
		}
		stored, err := holder.Open(m.playDir(r.id))
		if err != nil {
			return nil, err
		}
		if err := m.refill(r, stored.Store); err != nil {
			return nil, errors.Join(err, stored.Store.Close())
		}
		return stored, nil
	}
	return nil, fmt.Errorf("its copy is damaged or gone, and it is in no archive: %w", fs.ErrNotExist)
}

// refill adds to a store what the archives have of its play and it lacks.
func (m *Match) refill(r *hostPlay, store *blocks.Store) error {
	before := store.Have()
	for p := range m.archivedCopies(r) {
		for b, err := range p.Blocks {
			if err != nil {
				break
			}
			if _, err := store.Put(b); err != nil && !errors.Is(err, blocks.ErrConflict) {
				return err
			}
		}
	}
	found := store.Have().Minus(before)
	if found.Empty() {
		return nil
	}
	m.logger.Warn("The copy of a round was damaged, and has been mended from its archive.", "seat", r.seat, "round", r.number, "blocks", found.Abridged(8).String())
	return store.Sync()
}

// checkCopy keeps what the log says of a finished play true of what the host can serve.
// A play without a copy has lost all of it.
func (m *Match) checkCopy(r *hostPlay) error {
	end, have := r.fact.GetEnd(), blocks.Set{}
	if c := r.copy; c != nil {
		if !programme.Stored(end).Minus(c.Store.Have()).Empty() {
			if err := m.refill(r, c.Store); err != nil {
				return err
			}
			c.Prove() // there may be more to let out
		}
		have = c.Store.Have()
	}
	fact, missing := proto.CloneOf(r.fact), programme.Aired(end).Minus(have)
	switch before := end.GetBeforeLoss(); {
	case before != nil && missing.Empty():
		fact.End = before
	case programme.Stored(end).Minus(have).Empty():
		return nil
	default:
		if before == nil {
			before = end
		}
		fact.End = &pb.RoundEnd{
			Held: programme.Aired(end).Intersect(have).Pack(), BeforeLoss: before, Withdrawn: end.Withdrawn,
			Problem: fmt.Sprintf("%s; missing: %s", programme.LostProblem, programme.NameBlocks(missing.Abridged(8))),
		}
		m.sayLost(r.seat, r.number)
	}
	return m.list(r, fact)
}

// giveUp takes a play off the air that has no copy, and whose player has not come to
// send it again.
func (m *Match) giveUp(r *hostPlay) error {
	if m.host.cfg.Machine.Uptime()-r.knownAt < m.terms.Grace+m.terms.Delay {
		return nil
	}
	fact := proto.CloneOf(r.fact)
	fact.End = programme.LostEnd()
	m.sayLost(r.seat, r.number)
	return m.list(r, fact)
}

func (m *Match) sayLost(seat string, number uint32) {
	m.logger.Error("The host has lost its copy of a round, and has no archive of it. If you have one, put it back in the archive folder.", "seat", seat, "round", number)
	m.happened("lost", seat, number, "The host has lost its copy of %s, and has no archive of it.", programme.NameRound(seat, int(number)))
}
