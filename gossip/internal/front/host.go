package front

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip/internal/frontpb"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/task"
)

// Places are a host's, one at each of its fronts. They are safe for concurrent use.
type Places struct {
	tasks   *task.Group
	end     *line.Endpoint
	tickets []Ticket
	changed func(front string, trouble error)

	mu       sync.Mutex
	troubles []error // by ticket
}

// NewPlaces returns places that are not taken until [Places.Keep]. changed hears when a front
// begins to carry the host, and why when it stops.
func NewPlaces(tasks *task.Group, end *line.Endpoint, tickets []Ticket, changed func(front string, trouble error)) *Places {
	return &Places{tasks: tasks, end: end, tickets: tickets, changed: changed, troubles: make([]error, len(tickets))}
}

// Addrs returns the host's addresses. They stay the same while a front is down.
func (p *Places) Addrs() (addrs []ma.Multiaddr) {
	for _, t := range p.tickets {
		addrs = append(addrs, t.ways()...)
	}
	return addrs
}

// Problem names the fronts that do not carry the host now, or is empty.
func (p *Places) Problem() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var down []string
	for i, trouble := range p.troubles {
		if trouble != nil {
			down = append(down, fmt.Sprintf("the front at %s does not carry this host (%v)", p.tickets[i].front.Addrs[0], trouble))
		}
	}
	switch len(down) {
	case 0:
		return ""
	case len(p.tickets):
		return strings.Join(down, ", and ") + ", so nobody can reach it: check that the front runs, and that its ticket is the latest"
	}
	return strings.Join(down, ", and ") + ": callers come through another"
}

// Keep takes the places, and takes each again whenever it is lost.
func (p *Places) Keep() {
	for i := range p.tickets {
		p.tasks.TryGo(func(ctx context.Context) {
			for retry := firstRetry; ; retry = min(2*retry, lastRetry) {
				err := p.stay(ctx, p.tickets[i], func() {
					retry = firstRetry
					p.record(i, nil)
				})
				if ctx.Err() != nil {
					return
				}
				p.record(i, err)
				task.Sleep(ctx, retry)
			}
		})
	}
}

var (
	errNoAnswer = errors.New("it does not answer")
	errLost     = errors.New("the connection was lost")
)

// record tells of an outage once, and again only if the front has a new reason to refuse.
func (p *Places) record(i int, trouble error) {
	p.mu.Lock()
	old := p.troubles[i]
	p.troubles[i] = trouble
	p.mu.Unlock()
	if _, refused := errors.AsType[*line.Refusal](trouble); old == nil || trouble == nil || refused && trouble.Error() != old.Error() {
		p.changed(p.tickets[i].front.Addrs[0].String(), trouble)
	}
}

// stay holds a place until it is lost, and returns why.
func (p *Places) stay(ctx context.Context, t Ticket, taken func()) error {
	conn, err := p.end.Connect(ctx, t.front)
	if err != nil {
		return errNoAnswer
	}
	defer func() { _ = conn.Close() }() // its tunnels end with the place; it may be closed already
	l, err := p.end.Open(ctx, line.Pass{Admission: t.admission}, conn, line.Reserve, "")
	if err != nil {
		return errNoAnswer
	}
	defer l.Abort()
	l.SetPatience(placePatience)
	if err = l.Send(newBeat()); err == nil {
		err = l.Receive(&frontpb.Beat{}, line.MaxRequest)
	}
	if refusal, ok := errors.AsType[*line.Refusal](err); ok {
		return refusal
	} else if err != nil {
		return errNoAnswer
	}
	taken()
	_ = beat(ctx, l) // libp2p's words would tell the user no more
	return errLost
}

// ServeArrival takes a caller's connection from a front, and returns when that has ended.
func (p *Places) ServeArrival(l *line.Line) {
	var arrival frontpb.FrontArrival
	if !slices.ContainsFunc(p.tickets, func(t Ticket) bool { return t.front.ID == l.Peer() }) {
		l.Refuse(true, "it does not run through the caller")
		return
	}
	if l.Receive(&arrival, line.MaxRequest) != nil {
		return
	}
	// A caller on the front's own machine is where the front is.
	from := append(p2p.Decode([][]byte{arrival.Observed}, l.IP()), l.Conn().RemoteMultiaddr())[0]
	ctx, closed := context.WithCancel(p.tasks.Context())
	defer closed()
	l.SetPatience(tunnelSilence)
	if p.end.P2P.AcceptTunnel(ctx, l.Conn(), from, l.Pipe(func() { l.Abort(); closed() })) {
		<-ctx.Done()
	}
}
