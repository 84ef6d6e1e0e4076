package host

import (
	"slices"

	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// everywhere is the scope of all the host's matches.
var everywhere [16]byte

// unaired returns how far each play of a scope has come that is not yet off the air.
func (h *Host) unaired(scope [16]byte) (recorded []*pb.Recorded) {
	for _, s := range h.sessions() {
		if scope == everywhere || s.Terms.Scope() == scope {
			recorded = append(recorded, s.table.Unaired()...)
		}
	}
	return recorded
}

// hasAll is false while the host starts or stops, since it then lacks some matches.
func (h *Host) hasAll() bool { return h.resumed.Load() && h.tasks.Context().Err() == nil }

// airing is a session's [base.Airing].
type airing struct{ *session }

func (a airing) Unaired() ([]*pb.Recorded, bool) {
	if a.Terms.Tournament == "" {
		return a.table.Unaired(), true
	}
	h := a.handle.host
	started := h.hasAll()
	return h.unaired(a.Terms.Scope()), started && h.hasAll()
}

func (a airing) HasAired(recorded []*pb.Recorded, to base.Audience) bool {
	h := a.handle.host
	return !slices.ContainsFunc(recorded, func(r *pb.Recorded) bool {
		var id [16]byte
		if copy(id[:], r.Match); id == a.Terms.ID {
			return !a.table.HasAired(r, to)
		}
		started, other := h.hasAll(), h.session(id)
		audience := to
		if other != nil && other.Terms.Scope() != a.Terms.Scope() { // our casters are not its own
			audience = base.Spectators
		}
		return !started || !h.hasAll() || other != nil && !other.table.HasAired(r, audience)
	})
}

func (a airing) Spoils(seat string) bool {
	if a.handle.tournament == nil {
		return false
	}
	for _, other := range a.handle.host.sessions() {
		if other.Terms.ID != a.Terms.ID && other.Terms.Scope() == a.Terms.Scope() && other.table.OnAir(seat) {
			return true
		}
	}
	return len(a.Store.Head().Awaits) > 0 || !a.handle.host.hasAll()
}
