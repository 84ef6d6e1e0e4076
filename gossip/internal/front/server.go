package front

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/frontpb"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/task"
)

// A Server is the front itself. It is safe for concurrent use.
type Server struct {
	life      context.Context
	end       *line.Endpoint
	admission [32]byte

	mu     sync.Mutex
	places map[peer.ID]*place
}

// A place is a host's, for as long as it beats.
type place struct {
	conn network.Conn
	// ctx ends with the place, and so do its tunnels.
	ctx context.Context
	// These are guarded by the server's lock.
	tunnels int
	from    map[netip.Prefix]int
}

// NewServer returns a front that serves until life ends.
func NewServer(life context.Context, end *line.Endpoint) *Server {
	return &Server{life: life, end: end, admission: admission(end.Key), places: map[peer.ID]*place{}}
}

// Carrying returns how many hosts have a place, and how many tunnels lead to them.
func (s *Server) Carrying() (hosts, tunnels int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.places {
		tunnels += p.tunnels
	}
	return len(s.places), tunnels
}

// Answer serves one call.
func (s *Server) Answer(c line.Call) {
	switch {
	case c.Lane == line.Tunnel:
		s.serveTunnel(c.Line)
	case c.Lane != line.Reserve:
		c.Refuse(true, "it is a front, and has no such lane")
	case !c.Proves(s.admission):
		c.Refuse(true, "that is not its ticket")
	default:
		s.servePlace(c.Line)
	}
}

func (s *Server) servePlace(l *line.Line) {
	if l.Receive(&frontpb.Beat{}, line.MaxRequest) != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	p := &place{conn: l.Conn(), ctx: ctx, from: map[netip.Prefix]int{}}
	holder, refusal := s.take(l.Peer(), p)
	if holder != nil && task.Pause(ctx, placeWait, holder.ctx.Done()) {
		_, refusal = s.take(l.Peer(), p)
	}
	if refusal != "" {
		l.Refuse(false, refusal)
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.places, l.Peer())
	}()
	_ = beat(ctx, l) // the host calls again, whatever the cause
}

// take gives a host its place, or says why not. The first of two copies of a host keeps it.
func (s *Server) take(host peer.ID, p *place) (holder *place, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.places[host] != nil:
		return s.places[host], "another copy of this host's folder runs through it"
	case len(s.places) >= maxHosts:
		return nil, "it carries as many hosts as it can"
	}
	s.places[host] = p
	return nil, ""
}

// beat sends signs of life and hears the peer's, until either fails. It then aborts l.
func beat(ctx context.Context, l *line.Line) error {
	sender := task.NewGroup(ctx)
	defer sender.Stop()
	defer l.Abort()
	sender.Go(func(ctx context.Context) {
		for l.Send(newBeat()) == nil && task.Sleep(ctx, beatEvery) {
		}
	})
	l.SetPatience(placeSilence)
	for limit := rate.NewLimiter(rate.Every(beatEvery/2), int(placeSilence/time.Second)); ; {
		if err := l.Receive(&frontpb.Beat{}, line.MaxRequest); err != nil {
			return err
		}
		if err := limit.Wait(ctx); err != nil {
			return err
		}
	}
}

func newBeat() *frontpb.Beat { return &frontpb.Beat{Padding: make([]byte, 24)} }

func (s *Server) serveTunnel(caller *line.Line) {
	var request frontpb.CallerTunnel
	if caller.Receive(&request, line.MaxRequest) != nil {
		return
	}
	from := networkOf(caller.IP())
	p, refusal := s.admit(peer.ID(request.To), from)
	if p == nil {
		caller.Refuse(false, refusal)
		return
	}
	defer s.leave(p, from)
	copies := task.NewGroup(p.ctx)
	defer copies.Stop()
	host, err := s.end.Open(copies.Context(), line.Pass{}, p.conn, line.Arrival, "")
	if err != nil {
		return
	}
	defer host.Abort()
	defer context.AfterFunc(copies.Context(), caller.Abort)()
	if host.Send(&frontpb.FrontArrival{Observed: caller.Conn().RemoteMultiaddr().Bytes()}) != nil || caller.Send(&frontpb.FrontOpened{}) != nil {
		return
	}
	for _, way := range [][2]*line.Line{{host, caller}, {caller, host}} {
		way[1].SetPatience(tunnelSilence)
		copies.Go(func(ctx context.Context) {
			defer copies.Cancel()
			way[0].Copy(ctx, way[1], rate.NewLimiter(rate.Inf, 0))
		})
	}
	copies.Wait()
}

// networkOf returns the addresses that one subscriber has.
func networkOf(ip netip.Addr) netip.Prefix {
	network, _ := ip.Prefix(min(ip.BitLen(), 56)) // all who have no address count as one
	return network
}

func (s *Server) admit(host peer.ID, from netip.Prefix) (_ *place, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.places[host]
	switch {
	case p == nil:
		return nil, "the host is not connected"
	case p.tunnels >= p2p.MaxTunnels || p.from[from] >= tunnelsPerAddress:
		return nil, "it has no room now"
	}
	p.tunnels++
	p.from[from]++
	return p, ""
}

func (s *Server) leave(p *place, from netip.Prefix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.tunnels--
	if p.from[from]--; p.from[from] == 0 {
		delete(p.from, from)
	}
}
