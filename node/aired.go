package node

import (
	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/host"
)

// ArchiveFile returns where the archive of a round is, once that is off the air. The seat of a same-game round is empty.
func (m *Match) ArchiveFile(seat string, round int) string { return m.match.ArchiveFile(seat, round) }

// Aired returns a reader of one seat's round while that is on the air, for a host that shows it to the public itself.
func (m *Match) Aired(seat string, round int) *Aired { return &Aired{m.match.Aired(seat, round)} }

// An Aired reads a round on its host, no sooner than a spectator could. It belongs to one goroutine.
type Aired struct{ aired *host.Aired }

// Read gives take the records whose keys have come out since the last call, up to any hole, and does
// not wait. The error is [ErrInvalid] if the round is off the air or of a same-game match.
func (a *Aired) Read(take func(Record) error) error {
	return a.aired.Read(func(record blocks.Record) error { return take(Record(record)) })
}
