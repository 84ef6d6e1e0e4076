package gossip

import (
	"context"
	"errors"
	"testing"

	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// offlineNode returns a node that can open no socket, whatever addresses it is told.
func offlineNode(t testing.TB) *Node { return newNode(t, Config{ListenUDP: gossiptest.Offline}) }

func newNode(t testing.TB, cfg Config) *Node {
	t.Helper()
	n, err := NewNode(cfg)
	gossiptest.Check(t, err)
	t.Cleanup(func() { gossiptest.Check(t, n.Close()) })
	return n
}

func joinAs(t testing.TB, n *Node, role Role, hostAddrs ...string) *Match {
	t.Helper()
	m, err := n.Join(MatchConfig{
		ID: gossiptest.Pass.Match, Admission: gossiptest.Pass.Admission, Role: role, Host: Peer{Key: gossiptest.Host.Key, Addrs: hostAddrs},
		Lanes: map[string]func(context.Context, *Line){"own": func(_ context.Context, l *Line) { _ = l.Send(&pb.News{}) }},
	})
	gossiptest.Check(t, err)
	t.Cleanup(m.Close)
	return m
}

// hello is that of the stranger, with a ticket.
func hello(t testing.TB, n *Node) []byte {
	return gossiptest.Frames(t, &pb.CallerHello{Match: gossiptest.Pass.Match[:], Proof: gossiptest.Pass.Proof(gossiptest.Stranger, n.end.P2P.ID()), Channel: "ann"})
}

// ask has the stranger say some bytes on a lane, and returns the answer.
func ask(t testing.TB, n *Node, lane protocol.ID, says []byte) []byte {
	s := gossiptest.Says(says)
	s.Lane = lane
	n.end.Answer(t.Context(), s, n.answer)
	return s.Answer()
}

// refusal returns the refusal of a call, or nil if the call was served.
func refusal(t testing.TB, n *Node, lane protocol.ID, says []byte) *Refusal {
	t.Helper()
	err := gossiptest.Says(ask(t, n, lane, says)).Line(t, n.end).Receive(&pb.News{}, line.MaxControl)
	r, refused := errors.AsType[*Refusal](err)
	if !refused {
		gossiptest.Check(t, err)
	}
	return r
}
