package gossip

import (
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/front"
	"github.com/delaycast/delaycast/gossip/internal/line"
)

// A FrontTicket lets a host run through a front.
type FrontTicket = front.Ticket

// ErrFronts reports a [Config.Via] that cannot be used.
var ErrFronts = errors.New("the host cannot run through those fronts")

// DecodeFrontTicket reverses [FrontTicket.Encode].
func DecodeFrontTicket(payload []byte) (FrontTicket, error) { return front.DecodeTicket(payload) }

// frontIDs checks the fronts that a node is to run through.
func (cfg Config) frontIDs() (ids []peer.ID, _ error) {
	for _, t := range cfg.Via {
		switch {
		case t.ID() == "":
			return nil, fmt.Errorf("%w: a ticket is empty; take each from a front's folder", ErrFronts)
		case slices.Contains(ids, t.ID()):
			return nil, fmt.Errorf("%w: two tickets are of one front; give only its latest", ErrFronts)
		case len(ids) == front.MaxFronts:
			return nil, fmt.Errorf("%w: give at most %d", ErrFronts, front.MaxFronts)
		case cfg.MapPorts:
			return nil, fmt.Errorf("%w: a mapped port would show the address that a front hides; choose one of the two", ErrFronts)
		}
		ids = append(ids, t.ID())
	}
	return ids, nil
}

// answer hands a call to the part of the node that it is for.
func (n *Node) answer(c line.Call) {
	switch {
	case n.front != nil:
		n.front.Answer(c)
	case c.Lane == line.Arrival:
		n.places.ServeArrival(c.Line)
	default:
		n.matches.answer(c)
	}
}

// FrontTicket returns the ticket of a node whose role is [Front], with its present addresses.
func (n *Node) FrontTicket() FrontTicket {
	return front.NewTicket(n.cfg.Key, n.end.P2P.Reachable(), n.end.P2P.Cert())
}

// Carrying returns how many hosts run through a node whose role is [Front], and how many
// connections lead to them.
func (n *Node) Carrying() (hosts, connections int) { return n.front.Carrying() }

// FrontProblem names those of [Config.Via] that do not carry the node now, or is empty.
func (n *Node) FrontProblem() string { return n.places.Problem() }
