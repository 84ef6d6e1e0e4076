package host

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/units"
)

// This file is whether, and from when, a match may stand on the host's public page.

// Public reports whether the organiser has asked for that.
func (m *Match) Public() bool { return m.event().store.Head().Public }

// Spoils reports whether the match's existence would give a result away.
func (m *Match) Spoils() bool {
	s, awaits := m.running(), m.store.Head().Awaits
	return len(awaits) > 0 && (s == nil || !s.Airing.HasAired(awaits, base.Spectators)) || m.tournament != nil && m.tournament.Spoils()
}

// reveal notes that the match spoils nothing any more, once that is so.
func (s *session) reveal() error {
	return s.Writer.Update(func(b *store.Batch) error {
		head := s.Store.Head()
		if !s.Airing.HasAired(head.Awaits, base.Spectators) {
			return nil
		}
		if len(head.Awaits) > 0 {
			b.Head = proto.CloneOf(head)
			b.Head.Awaits = nil
		}
		if s.untold {
			s.untold = false
			b.Events.Public("created", "", 0, "The %s %s is open, with a delay of %s.", s.Terms.Noun(), s.Terms.Name, units.Exact(s.Terms.Delay))
		}
		return nil
	})
}

func (m *Match) makePublic() error {
	if m.tournament != nil {
		return m.tournament.errPublicAlone()
	}
	return m.use(func(s *session) error {
		own := m.host.unaired(m.terms.ID) // its own log holds back what those would tell
		others := slices.DeleteFunc(m.host.unaired(everywhere), func(r *pb.Recorded) bool {
			return slices.ContainsFunc(own, func(o *pb.Recorded) bool { return bytes.Equal(o.Play, r.Play) })
		})
		return s.Writer.Update(func(b *store.Batch) error {
			b.Head = proto.CloneOf(s.Store.Head())
			b.Head.Public, b.Head.Awaits = true, others
			return nil
		})
	})
}
