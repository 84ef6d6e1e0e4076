package node

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/node/internal/host"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Host is a tournament's node and its authority. It signs matches, asks players
// for what it lacks, releases keys beside them, and keeps the archives. Its methods
// are safe for concurrent use.
type Host struct {
	host  *host.Host
	faces sync.Map // from *host.Match, so that each is always the same *Match or *Tournament
}

// NewHost starts a host, and resumes every match in its folder.
func NewHost(cfg Config) (*Host, error) {
	h, err := host.New(cfg.internal())
	if err != nil {
		return nil, err
	}
	return &Host{host: h}, nil
}

// OpenMatch creates a match, or returns the one of that name if it has the given
// settings. Its tickets are in its folder when OpenMatch returns.
func (h *Host) OpenMatch(name string, s Settings) (*Match, error) {
	return h.wrap(h.host.OpenMatch(name, ticket.Settings(s)))
}

// Match returns the match of that name, in any letter case.
func (h *Host) Match(name string) (*Match, error) { return h.wrap(h.host.Match(name)) }

// Matches returns the host's matches, with those of its tournaments.
func (h *Host) Matches() []*Match { return each(h.host.Matches(), h.face) }

func (h *Host) wrap(m *host.Match, err error) (*Match, error) {
	if err != nil {
		return nil, err
	}
	return h.face(m), nil
}

func (h *Host) face(m *host.Match) *Match {
	face, _ := h.faces.LoadOrStore(m, &Match{hosted{h, m}})
	return face.(*Match)
}

// CloseMatch lets no new round start. Those under way are recorded and shown to
// their end, and the match stays watchable until it is deleted. A play that began
// earlier, out of touch, is still taken, so spectators are told only when every recorder
// has answered or the grace is over. Closing it again changes nothing.
func (h *Host) CloseMatch(name string) error { return h.close(h.host.Match(name)) }

func (h *Host) close(m *host.Match, err error) error {
	if err != nil {
		return err
	}
	return m.Close()
}

// DeleteMatch stops a match at once, and removes its folder with its tickets and
// its archives. Its viewers end with [ErrIncomplete].
func (h *Host) DeleteMatch(name string) error { return h.delete(h.host.Match(name)) }

func (h *Host) delete(m *host.Match, err error) error {
	if err != nil {
		return err
	}
	for _, gone := range append(slices.Clip(m.Matches()), m) {
		defer h.faces.Delete(gone)
	}
	return m.Delete()
}

// Status returns the present of every play, which spectators must not see.
func (h *Host) Status() Status { return statusOf(h.host.Status()) }

// Live is the matches of [Host.Status] without their history, for a caller that asks again and
// again: it has no round that is off the air, and no closed match that nobody has asked for of late.
func (h *Host) Live() []MatchStatus { return each(h.host.Live(), matchStatusOf) }

// Backup writes a zip file of the host's identity and matches, while they run. Unpacked into an
// empty folder, it is a host's [Config.Dir]. It holds every secret, and keys that have not aired.
func (h *Host) Backup(w io.Writer) error { return h.host.Backup(w) }

// Close stops the host. Its matches go on when a host is next started on the folder.
func (h *Host) Close() error { return h.host.Close() }

// AcceptPage takes the bytes of a WebSocket that a page at from has opened to the caller's own web
// server, as behind a proxy with TLS. It closes conn in the end, unless it returns false.
func (h *Host) AcceptPage(conn net.Conn, from netip.Addr) bool { return h.host.AcceptPage(conn, from) }
