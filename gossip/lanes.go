package gossip

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/wire"
)

// ErrUnreachable reports a peer that none of its addresses led to.
var ErrUnreachable = errors.New("no answer")

func laneID(lane string) protocol.ID {
	return protocol.ID(fmt.Sprint(protocolPrefix, lane, "/", protocolVersion))
}

// connect returns a connection to a peer, dialling if there is none.
func (n *Node) connect(ctx context.Context, to peer.AddrInfo) (network.Conn, error) {
	if n.ledger.isBanned(to.ID) {
		return nil, fmt.Errorf("%w: it broke the protocol", ErrUnreachable)
	}
	n.host.Learn(to.ID, to.Addrs...)
	for _, near := range n.host.Nearby() { // the ticket's addresses may be stale
		if near.ID == to.ID {
			n.host.Learn(to.ID, near.Addrs...)
		}
	}
	conn, err := n.host.Dial(ctx, to.ID)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if len(to.Addrs) == 0 {
			return nil, fmt.Errorf("%w: it has no address", ErrUnreachable)
		}
		return nil, fmt.Errorf("%w at %s", ErrUnreachable, strings.Join(addrStrings(to.Addrs), ", "))
	}
	return conn, nil
}

// open opens a line that is reset when ctx ends. Naming the connection matters after
// an outage, when a dead one to the same peer may still be open. The protocol id and
// the hello go out with the first message, so opening costs no round trip.
func (m *Match) open(ctx context.Context, conn network.Conn, lane, channel string) (*Line, error) {
	opening, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	s, err := conn.NewStream(opening)
	if err != nil {
		return nil, err
	}
	l := m.node.newLine(ctx, s, multistream.NewMSSelect(s, laneID(lane)))
	hello, err := proto.Marshal(&pb.CallerHello{
		Match: m.cfg.ID[:], Proof: m.proof(conn.LocalPeer(), conn.RemotePeer()), Channel: channel,
	})
	if err = errors.Join(err, s.SetProtocol(laneID(lane))); err != nil {
		l.abort()
		return nil, err
	}
	l.hello = wire.Append(nil, hello, false)
	return l, nil
}

// proof shows that caller holds a ticket. It names both ends, so the callee cannot
// use it anywhere else.
func (m *Match) proof(caller, callee peer.ID) []byte { return prove(m.cfg.Admission, caller, callee) }

func prove(admission [32]byte, caller, callee peer.ID) []byte {
	mac := hmac.New(sha256.New, admission[:])
	mac.Write([]byte("delaycast/1/proof" + caller + callee))
	return mac.Sum(nil)[:16]
}
