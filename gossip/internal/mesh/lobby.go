package mesh

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// Pages can dial only introducers. One that has room for neighbours waits in an introducer's
// lobby, where newcomers hear of it, and the two pass the few signals that WebRTC needs.

const (
	// hostLobby and relayLobby pages of one swarm wait at once. A newcomer takes the place of the oldest.
	hostLobby  = 32
	relayLobby = 256
	// lobbySilence is long, since a hidden tab's timers are slow.
	lobbySilence = 75 * time.Second
	maxSignal    = 4 << 10
	// A page may send signalRate messages a second, after a burst of signalBurst. As many may wait for one.
	signalRate  = 10
	signalBurst = 100
)

type lobby struct {
	mu     sync.Mutex
	guests []*guest // oldest first
}

type guest struct {
	id     peer.ID
	outbox chan *pb.Lobby
	leave  context.CancelFunc
}

// post drops what a guest is too slow for. The sender then tries another page.
func (g *guest) post(message *pb.Lobby) {
	select {
	case g.outbox <- message:
	default:
	}
}

func (b *lobby) enter(g *guest, room int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.guests, func(other *guest) bool { return other.id == g.id })
	if i < 0 && len(b.guests) >= room {
		i = 0
	}
	if i >= 0 {
		b.guests[i].leave()
		b.guests = slices.Delete(b.guests, i, i+1)
	}
	b.guests = append(b.guests, g)
}

func (b *lobby) exit(g *guest) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.guests = slices.DeleteFunc(b.guests, func(other *guest) bool { return other == g })
}

// hear passes on a guest's signal, or else answers it.
func (b *lobby) hear(from *guest, message *pb.Lobby) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(message.Signal) > 0 {
		if i := slices.IndexFunc(b.guests, func(g *guest) bool { return g.id == peer.ID(message.Peer) }); i >= 0 {
			b.guests[i].post(&pb.Lobby{Peer: []byte(from.id), Signal: message.Signal})
		}
		return
	}
	answer := &pb.Lobby{Ask: message.Ask}
	for _, i := range rand.Perm(len(b.guests)) {
		if g := b.guests[i]; message.Ask && g != from && len(answer.Pages) < referrals {
			answer.Pages = append(answer.Pages, []byte(g.id))
		}
	}
	from.post(answer)
}

// ServeLobby keeps a page in the lobby, for as long as it stays.
func (m *Mesh) ServeLobby(l *line.Line) {
	room := map[session.Role]int{session.Host: hostLobby, session.Relay: relayLobby}[m.session.Role]
	if room == 0 {
		l.Refuse(false, "it has no lobby")
		return
	}
	ctx, leave := context.WithCancel(m.session.Tasks.Context())
	defer leave()
	defer context.AfterFunc(ctx, l.Abort)()
	g := &guest{l.Peer(), make(chan *pb.Lobby, signalBurst), leave}
	m.lobby.enter(g, room)
	defer m.lobby.exit(g)
	m.session.Tasks.TryGo(func(context.Context) {
		defer leave()
		for err := error(nil); err == nil; {
			select {
			case message := <-g.outbox:
				err = l.Send(message)
			case <-ctx.Done():
				return
			}
		}
	})
	l.SetPatience(lobbySilence)
	for budget := rate.NewLimiter(signalRate, signalBurst); ; {
		var message pb.Lobby
		if l.Receive(&message, maxSignal) != nil {
			return
		} else if !budget.Allow() {
			_ = l.Blame(errors.New("too many signals"))
			return
		}
		m.lobby.hear(g, &message)
	}
}
