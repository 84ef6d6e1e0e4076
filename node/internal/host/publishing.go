package host

import (
	"bytes"
	"slices"

	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is whether, and from when, a match may stand on the host's public page.

// Public reports whether the match has been opened with [Settings.Public].
func (m *Match) Public() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.public
}

func (m *Match) makePublic(unaired []*pb.Recorded) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.public {
		return nil
	}
	before := m.awaits
	m.public, m.awaits = true, slices.DeleteFunc(unaired, func(r *pb.Recorded) bool { return bytes.Equal(r.Match, m.terms.ID[:]) })
	if err := m.save(m.log); err != nil {
		m.public, m.awaits = false, before
		return m.host.cfg.DiskError(err)
	}
	return nil
}

// Spoils reports whether the match's existence would give a result away. Its seats may
// be the winners of other matches, so that is so until all that the host's players had
// recorded when it was created, or made public, has aired.
func (m *Match) Spoils() bool {
	m.mu.Lock()
	awaits := m.awaits
	m.mu.Unlock()
	if len(awaits) == 0 {
		return false
	}
	matches := m.host.Matches()
	if slices.ContainsFunc(awaits, func(r *pb.Recorded) bool {
		i := slices.IndexFunc(matches, func(other *Match) bool { return bytes.Equal(other.terms.ID[:], r.Match) })
		if i < 0 {
			return false
		}
		matches[i].mu.Lock()
		defer matches[i].mu.Unlock()
		return !matches[i].hasAired(r)
	}) {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Equal(m.awaits, awaits) {
		m.awaits = nil // saved with the next change; until then a restart finds the same answer
	}
	return len(m.awaits) > 0
}

// unaired returns how far each play has come that is not yet off the air.
func (h *Host) unaired() (plays []*pb.Recorded) {
	for _, m := range h.Matches() {
		m.mu.Lock()
		plays = append(plays, m.unaired()...)
		m.mu.Unlock()
	}
	return plays
}

// unaired is that for one match. The caller holds m.mu.
func (m *Match) unaired() (plays []*pb.Recorded) {
	for _, r := range m.plays {
		if r.copy != nil && r.fact.GetEnd() == nil {
			plays = append(plays, &pb.Recorded{Match: m.terms.ID[:], Play: r.id[:], Block: r.copy.recordingInto()})
		}
	}
	return plays
}

// hasAired reports whether spectators have had a play that far. The caller holds m.mu.
func (m *Match) hasAired(recorded *pb.Recorded) bool {
	i := slices.IndexFunc(m.plays, func(r *hostPlay) bool { return bytes.Equal(r.id[:], recorded.Play) })
	if i < 0 || m.plays[i].copy == nil || m.plays[i].fact.GetEnd() != nil {
		return true
	}
	_, _, released := m.plays[i].copy.Progress()
	return released >= recorded.Block
}

// recordingInto returns a block no earlier than the one that the player is filling now.
func (c *hostCopy) recordingInto() uint64 {
	known, _, _ := c.Progress()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.heard {
		return c.Play.MaxNumber()
	}
	return known + uint64((c.Uptime()-c.heardAt)/c.Terms.Interval) + 2
}
