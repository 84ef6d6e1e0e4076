package plays

import (
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A Play is what the host always knows of one. Its methods are safe for concurrent use. Its
// fields, but for the first two, belong to the table's owner.
type Play struct {
	ID   [32]byte
	Seat string

	// SeedHash lets a caller be checked without opening the play. It is zero if the host
	// has only been told of the play.
	SeedHash [32]byte
	GameID   []byte
	// KnownAt is the uptime when this entry was made.
	KnownAt time.Duration
	// TakenUp is a play whose number was given before the host was restored.
	TakenUp bool
	// MustJoin is a play that began too late to start a round.
	MustJoin bool
	// Asked is a finished play that somebody waits for, until there is room to open it.
	Asked bool
	// Start is the first bytes of its body, in a same-game match, once they are known.
	Start []byte

	serial              uint64 // in order of arrival
	number, saved, adds atomic.Uint32
	fact                atomic.Pointer[pb.RoundFact]
	copy                atomic.Pointer[replica.Copy]
	starting            atomic.Bool // its player has called, and its copy is being made
	pins                int         // guarded by the table's lock
}

// Number returns the play's round, or 0 until it has one.
func (p *Play) Number() uint32 { return p.number.Load() }

// SavedNumber is [Play.Number] as far as it is on the disk. No other is told to anybody.
func (p *Play) SavedNumber() uint32 { return p.saved.Load() }

// Fact returns what spectators are told of the play, or nil. It is replaced, never changed.
func (p *Play) Fact() *pb.RoundFact { return p.fact.Load() }

// SetFact is for the table's owner.
func (p *Play) SetFact(fact *pb.RoundFact) { p.fact.Store(fact) }

// Finished reports whether the play is off the air.
func (p *Play) Finished() bool { return p.Fact().GetEnd() != nil }

// HasMore reports whether a play that is off the air has had further blocks since.
func (p *Play) HasMore() bool {
	c, end := p.Copy(), p.Fact().GetEnd()
	return c != nil && end != nil && !c.Store.Have().Minus(programme.Stored(end)).Empty()
}

// Copy returns nil while the play is put away.
func (p *Play) Copy() *replica.Copy { return p.copy.Load() }

// Adds returns the same-game round that a play without a number looks like another seat's
// copy of, or 0.
func (p *Play) Adds() uint32 { return p.adds.Load() }

// SetAdds is for the table's owner.
func (p *Play) SetAdds(round uint32) { p.adds.Store(round) }

// Opening returns the first fact of a play whose copy is c.
func (p *Play) Opening(c *replica.Copy) *pb.RoundFact {
	fact := &pb.RoundFact{Seat: p.Seat, Number: p.Number(), Opening: c.Play.Bytes(), AirsUnixMs: c.Airs().UnixMilli()}
	if c.Terms.SameGame {
		fact.Play = p.ID[:]
	}
	return fact
}

// Write adds the play's entry to a batch, with some number.
func (p *Play) Write(b *store.Batch, number uint32) {
	b.Play(p.serial, &pb.PlayEntry{
		Id: p.ID[:], Seat: p.Seat, Round: number, SeedHash: p.SeedHash[:], GameId: p.GameID, MustJoin: p.MustJoin, TakenUp: p.TakenUp,
	})
}
