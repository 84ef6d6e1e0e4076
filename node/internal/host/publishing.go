package host

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/units"
)

// This file is whether, and from when, a match may stand on the host's public page.

// Public reports whether the organiser has asked for that.
func (m *Match) Public() bool { return m.store.Head().Public }

// Spoils reports whether the match's existence would give a result away.
func (m *Match) Spoils() bool { return len(m.store.Head().Awaits) > 0 }

// reveal notes that the match spoils nothing any more, once that is so.
func (s *session) reveal() error {
	return s.Writer.Update(func(b *store.Batch) error {
		head := s.Store.Head()
		if len(head.Awaits) > 0 && !s.handle.host.hasAired(head.Awaits) {
			return nil
		}
		if len(head.Awaits) > 0 {
			b.Head = proto.CloneOf(head)
			b.Head.Awaits = nil
		}
		if s.untold {
			s.untold = false
			b.Events.Public("created", "", 0, "The match %s is open, with a delay of %s.", s.Terms.Name, units.Exact(s.Terms.Delay))
		}
		return nil
	})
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

// hasAired is false while the host starts or stops, since it then lacks some matches.
func (h *Host) hasAired(awaits []*pb.Recorded) bool {
	resumed, awake := h.resumed.Load(), h.sessions()
	return resumed && h.tasks.Context().Err() == nil && !slices.ContainsFunc(awaits, func(r *pb.Recorded) bool {
		var id [16]byte
		copy(id[:], r.Match)
		return awake[id] != nil && !awake[id].table.HasAired(r)
	})
}
