package plays

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/archive"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file opens the host's copies and puts them away. One that is damaged or gone is mended
// from an archive. All of it but pinning is for the table's owner.

// Gone tells a store that will never open from one that does not just now.
func Gone(err error) bool { return errors.Is(err, blocks.ErrDamaged) || errors.Is(err, fs.ErrNotExist) }

// Open gives a play its copy, unless it has one.
func (t *Table) Open(p *Play) error { return t.open(p, nil) }

// open takes the play as a player has offered it, if that is not nil: its chain has been walked.
func (t *Table) open(p *Play, offered *blocks.Play) error {
	if p.Copy() != nil {
		return nil
	}
	stored, err := holder.Open(t.match.PlayDir(p.ID))
	if Gone(err) {
		stored, err = t.rebuild(p)
	}
	if err != nil {
		return err
	}
	if offered != nil && offered.ID == stored.Play.ID {
		stored.Play = offered
	}
	// After a restore, the archive can be newer than the state and the copy.
	if end := p.Fact().GetEnd(); end == nil && p.Number() != 0 || !programme.Aired(end).Minus(stored.Store.Have()).Empty() {
		err = t.Refill(p, stored.Store)
	}
	if len(p.Fact().GetOpening()) == 0 { // it may have been listed as lost
		p.SetFact(nil)
	}
	var c *replica.Copy
	if err == nil {
		c, err = replica.Open(t.match, stored, p.Fact(), t.VoidOf(p) != nil)
	}
	if err != nil {
		return errors.Join(err, stored.Store.Close())
	}
	c.Listed(p.SavedNumber(), p.Fact() != nil)
	p.copy.Store(c)
	t.Revive(p)
	return nil
}

// Start adds a play that a player has just offered. [Table.OpenOrStart] must follow.
func (t *Table) Start(p *Play) {
	p.starting.Store(true)
	t.Add(p)
}

// OpenOrStart is [Table.Open] for a player's call: it starts a copy if there is none that can be read.
func (t *Table) OpenOrStart(p *Play, play *blocks.Play, seed []byte) error {
	defer p.starting.Store(false)
	err := t.open(p, play)
	if Gone(err) {
		if err = t.replaceStore(p, &pb.StoreHead{Opening: play.Bytes(), Seed: seed}); err == nil {
			err = t.open(p, play)
		}
	}
	if err == nil {
		err = p.Copy().TakeSeed(seed)
	}
	if err == nil && p.SeedHash == [32]byte{} {
		t.SetSeed(p, seed, play.GameID)
	}
	return err
}

// Pin returns a play's copy, which stays open until [Table.Unpin], or nil if it is put away.
func (t *Table) Pin(p *Play) *replica.Copy {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p.Copy() != nil {
		p.pins++
	}
	return p.Copy()
}

// Unpin ends a [Table.Pin] that returned a copy.
func (t *Table) Unpin(p *Play) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.pins--
}

// PutAway closes a play's copy, unless it is pinned.
func (t *Table) PutAway(p *Play) error {
	t.mu.Lock()
	var c *replica.Copy
	if p.pins == 0 {
		c = p.copy.Swap(nil)
	}
	t.mu.Unlock()
	if c == nil {
		return nil
	}
	return c.Close()
}

// replaceStore makes an empty store for a play, in place of one that is gone.
func (t *Table) replaceStore(p *Play, head *pb.StoreHead) error {
	dir := t.match.PlayDir(p.ID)
	if _, err := disk.MoveAsideInto(dir, filepath.Dir(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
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
func (t *Table) rebuild(p *Play) (*holder.Stored, error) {
	for found := range t.archived(p) {
		if err := t.replaceStore(p, &pb.StoreHead{Opening: found.Play.Bytes(), LinkNumber: found.Link.Number, Link: found.Link.Value[:]}); err != nil {
			return nil, err
		}
		stored, err := holder.Open(t.match.PlayDir(p.ID))
		if err != nil {
			return nil, err
		}
		if err := t.Refill(p, stored.Store); err != nil {
			return nil, errors.Join(err, stored.Store.Close())
		}
		return stored, nil
	}
	return nil, fmt.Errorf("its copy is damaged or gone, and it is in no archive: %w", fs.ErrNotExist)
}

// Refill adds to a store what the archives have of its play and it lacks.
func (t *Table) Refill(p *Play, store *blocks.Store) error {
	before := store.Have()
	for found := range t.archived(p) {
		for b, err := range found.Blocks {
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
	t.match.Logger.Warn("The copy of a round was damaged, and has been mended from its archive.", "seat", p.Seat, "round", p.Number(), "blocks", found.Abridged(8).String())
	return store.Sync()
}

// archived yields what each archive that verifies holds of a play.
func (t *Table) archived(p *Play) iter.Seq[*blocks.ArchivedPlay] {
	return func(yield func(*blocks.ArchivedPlay) bool) {
		for _, path := range t.Archives(p) {
			a, err := archive.Open(path)
			if err != nil {
				continue
			}
			found := a.Play(p.ID)
			going := found == nil || yield(found)
			if _ = a.Close(); !going { // it was only read
				return
			}
		}
	}
}

// Archives returns where the archives that hold a play belong: its own, and then its game's.
func (t *Table) Archives(p *Play) []string {
	m, nth := t.match, 0
	for _, other := range t.At(m.Terms.Channel(p.Seat), p.Number()) {
		if other.Seat == p.Seat && other.serial <= p.serial {
			nth++
		}
	}
	paths := []string{archives.Path(m, p.Seat, p.Number(), nth)}
	if m.Terms.SameGame {
		paths = append(paths, archives.Path(m, ticket.GameFile, p.Number(), 1))
	}
	return paths
}
