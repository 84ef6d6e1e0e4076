package host

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is whether, and from when, a match may stand on the host's public page.

// Public reports whether the organiser has asked for that.
func (m *Match) Public() bool { return m.store.Head().Public }

// Spoils reports whether the match's existence would give a result away. One that sleeps does not.
func (m *Match) Spoils() bool {
	s := m.running()
	return s != nil && s.spoils()
}

func (s *session) spoils() bool {
	head := s.Store.Head()
	if len(head.Awaits) == 0 || head == s.aired.Load() {
		return false
	}
	awake := s.handle.host.sessions()
	if slices.ContainsFunc(head.Awaits, func(r *pb.Recorded) bool {
		var id [16]byte
		copy(id[:], r.Match)
		return awake[id] != nil && !awake[id].table.HasAired(r)
	}) {
		return true
	}
	if s.handle.host.resumed.Load() { // until then, the other match may be yet to start
		s.aired.Store(head)
		return false
	}
	return true
}

func (s *session) makePublic(unaired []*pb.Recorded) error {
	return s.Writer.Update(func(b *store.Batch) error {
		b.Head = proto.CloneOf(s.Store.Head())
		b.Head.Public, b.Head.Awaits = true, slices.DeleteFunc(unaired, func(r *pb.Recorded) bool { return bytes.Equal(r.Match, s.Terms.ID[:]) })
		return nil
	})
}

// unaired returns how far each play has come that is not yet off the air.
func (h *Host) unaired() (recorded []*pb.Recorded) {
	for _, s := range h.sessions() {
		recorded = append(recorded, s.table.Unaired()...)
	}
	return recorded
}
