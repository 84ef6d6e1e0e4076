package plays

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Table is a match's plays. One goroutine, its owner, changes it, and any may ask it.
// The lists that it returns are in order of arrival, and must not be changed.
type Table struct {
	match *base.Match
	// These belong to the owner.
	serial  uint64
	unsaved map[*Play]bool

	mu      sync.Mutex
	byID    map[[8]byte]*Play // peers name a play by these bytes
	byRound map[programme.Key][]*Play
	byGame  map[string][]*Play
	highest map[string]uint32 // by channel
	played  map[string]bool   // by seat
	live    []*Play
}

// NewTable returns the table of the stored entries, none of which is open.
func NewTable(m *base.Match, entries map[uint64]*pb.PlayEntry) (*Table, error) {
	t := &Table{
		match: m, unsaved: map[*Play]bool{}, byID: map[[8]byte]*Play{}, byRound: map[programme.Key][]*Play{}, byGame: map[string][]*Play{},
		highest: map[string]uint32{}, played: map[string]bool{},
	}
	for _, serial := range slices.Sorted(maps.Keys(entries)) {
		e := entries[serial]
		if len(e.Id) != 32 || len(e.SeedHash) != 32 || e.Round > ticket.MaxPlays {
			return nil, errors.New("its list of plays makes no sense: restore it from a backup")
		}
		p := &Play{ID: [32]byte(e.Id), Seat: e.Seat, SeedHash: [32]byte(e.SeedHash), GameID: e.GameId, MustJoin: e.MustJoin, TakenUp: e.TakenUp}
		t.serial = serial - 1
		t.Add(p)
		t.SetNumber(p, e.Round)
	}
	t.Saved()
	return t, nil
}

// Add takes in a new play, which has no number, and is live.
func (t *Table) Add(p *Play) {
	t.serial++
	p.serial, p.KnownAt, t.unsaved[p] = t.serial, t.match.Uptime(), true
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byID[[8]byte(p.ID[:8])], t.played[p.Seat] = p, true
	t.byGame[string(p.GameID)], t.live = with(t.byGame[string(p.GameID)], p), with(t.live, p)
}

// Remove forgets a play that has no number, in the store too once b is committed.
func (t *Table) Remove(p *Play, b *store.Batch) {
	b.Play(p.serial, nil)
	delete(t.unsaved, p)
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, [8]byte(p.ID[:8]))
	t.byGame[string(p.GameID)], t.live = without(t.byGame[string(p.GameID)], p), without(t.live, p)
}

// SetSeed completes the entry of a play whose player has called.
func (t *Table) SetSeed(p *Play, seed, gameID []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !bytes.Equal(p.GameID, gameID) {
		t.byGame[string(p.GameID)], t.byGame[string(gameID)] = without(t.byGame[string(p.GameID)], p), with(t.byGame[string(gameID)], p)
	}
	p.SeedHash, p.GameID, t.unsaved[p] = sha256.Sum256(seed), gameID, true
}

// KnowsSeed reports whether a play has a [Play.SeedHash]. Unlike that field, it is for any goroutine.
func (t *Table) KnowsSeed(id [32]byte) bool {
	p := t.Get(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	return p != nil && p.SeedHash != [32]byte{}
}

// SetNumber gives a play its round, or another.
func (t *Table) SetNumber(p *Play, number uint32) {
	channel := t.match.Terms.Channel(p.Seat)
	from, to := programme.Key{Seat: channel, Number: int(p.Number())}, programme.Key{Seat: channel, Number: int(number)}
	if from == to {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if from.Number != 0 {
		t.byRound[from] = without(t.byRound[from], p)
	}
	t.byRound[to], t.highest[channel], t.unsaved[p], t.live = with(t.byRound[to], p), max(t.highest[channel], number), true, with(t.live, p)
	p.number.Store(number)
	p.adds.Store(0)
}

// Changed notes that a play's entry is to be saved, and that it is live.
func (t *Table) Changed(p *Play) {
	t.unsaved[p] = true
	t.Revive(p)
}

// Write adds to a batch the entries that have changed. [Table.Saved] follows its commit.
func (t *Table) Write(b *store.Batch) {
	for p := range t.unsaved {
		p.Write(b, p.Number())
	}
}

// Saved lets the numbers that have been written be told, and tells the players.
func (t *Table) Saved() {
	for p := range t.unsaved {
		p.saved.Store(p.Number())
	}
	t.unsaved = map[*Play]bool{}
	for _, p := range t.Live() {
		if c := p.Copy(); c != nil {
			c.Listed(p.SavedNumber(), p.Fact() != nil)
		}
	}
}

// Revive makes a play live, until the next [Table.Prune].
func (t *Table) Revive(p *Play) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live = with(t.live, p)
}

// Prune leaves live only the plays that are open, are waited for, or are not off the air.
func (t *Table) Prune() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if over := func(p *Play) bool { return p.Finished() && p.Copy() == nil && !p.Asked }; slices.ContainsFunc(t.live, over) {
		t.live = slices.DeleteFunc(slices.Clone(t.live), over)
	}
}

// Live returns the plays to which something may happen. Loops visit these alone.
func (t *Table) Live() []*Play {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.live
}

// All returns every play.
func (t *Table) All() []*Play {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.byID), byArrival)
}

// Len returns how many there are.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.byID)
}

// Named returns the play whose id starts so, or nil.
func (t *Table) Named(start [8]byte) *Play {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[start]
}

// Get returns nil for a play that the host does not know.
func (t *Table) Get(id [32]byte) *Play {
	if p := t.Named([8]byte(id[:8])); p != nil && p.ID == id {
		return p
	}
	return nil
}

// At returns the plays of one round of a channel.
func (t *Table) At(channel string, number uint32) []*Play {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byRound[programme.Key{Seat: channel, Number: int(number)}]
}

// Of returns the play that a listing is of, or nil.
func (t *Table) Of(l programme.Listing) *Play {
	if len(l.Play) > 0 {
		return t.Get(l.PlayID())
	}
	if at := t.At(l.Seat, l.Number); len(at) > 0 && !t.match.Terms.SameGame {
		return at[len(at)-1]
	}
	return nil
}

// WithGameID returns the plays that name one game, or none.
func (t *Table) WithGameID(id []byte) []*Play {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byGame[string(id)]
}

// Highest returns the last number that has been given in each channel.
func (t *Table) Highest() map[string]uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.highest)
}

// Played reports whether a seat has a play.
func (t *Table) Played(seat string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.played[seat]
}

func byArrival(a, b *Play) int { return cmp.Compare(a.serial, b.serial) }

// with and without leave what a reader has of the list as it is.
func with(list []*Play, p *Play) []*Play {
	switch i, found := slices.BinarySearchFunc(list, p, byArrival); {
	case found:
		return list
	case i == len(list):
		return append(list, p)
	default:
		return slices.Concat(list[:i], []*Play{p}, list[i:])
	}
}

func without(list []*Play, p *Play) []*Play {
	return slices.DeleteFunc(slices.Clone(list), func(other *Play) bool { return other == p })
}
