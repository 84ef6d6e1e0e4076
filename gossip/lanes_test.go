package gossip

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/wire"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestHello(t *testing.T) {
	n := offlineNode(t)
	m := joinAs(t, n, Player)
	gossiptest.Check(t, m.Start())
	good := gossiptest.Pass.Proof(gossiptest.Stranger, n.end.P2P.ID())
	for name, c := range map[string]struct {
		protocol     protocol.ID
		match, proof []byte
		refusal      string
	}{
		"with a ticket":         {"/delaycast/own/1", m.cfg.ID[:], good, ""},
		"without a proof":       {"/delaycast/own/1", m.cfg.ID[:], nil, "no match for this ticket"},
		"with the callee's own": {"/delaycast/own/1", m.cfg.ID[:], gossiptest.Pass.Proof(n.end.P2P.ID(), gossiptest.Stranger), "no match for this ticket"},
		"with another caller's": {"/delaycast/own/1", m.cfg.ID[:], gossiptest.Pass.Proof("friend", n.end.P2P.ID()), "no match for this ticket"},
		"for another match":     {"/delaycast/own/1", make([]byte, 16), good, "no match for this ticket"},
		"on an unknown lane":    {"/delaycast/new/1", m.cfg.ID[:], good, "no such lane"},
		"in a later version":    {"/delaycast/own/2", m.cfg.ID[:], good, "version 2 and the peer that it called speaks version 1"},
	} {
		r := refusal(t, n, c.protocol, gossiptest.Frames(t, &pb.CallerHello{Match: c.match, Proof: c.proof}))
		if (r == nil) != (c.refusal == "") || r != nil && (r.Final == r.NoMatch || r.Deleted || !strings.Contains(r.Reason, c.refusal)) {
			t.Errorf("%s: got %+v, want %q", name, r, c.refusal)
		}
	}
}

func TestClosingNodeRefusesNobodyForGood(t *testing.T) {
	n := offlineNode(t)
	n.matches.close()
	if r := refusal(t, n, line.ProtocolID(line.Mesh), hello(t, n)); r == nil || r.Final || r.NoMatch {
		t.Errorf("got %+v, want a refusal that is not final", r)
	}
}

func TestVectors(t *testing.T) {
	var v struct {
		Derived struct{ Admission testkit.Hex }
		Proofs  []struct {
			testkit.Vector
			Caller, Callee, Proof testkit.Hex
		}
	}
	testkit.ReadVectors(t, "..", &v)
	if id := joinAs(t, offlineNode(t), Spectator).session.Host.ID; id != peer.ID(v.Proofs[0].Callee) {
		t.Errorf("the host's peer id is %x", []byte(id))
	}
	pass := line.Pass{Admission: [32]byte(v.Derived.Admission)}
	for _, c := range v.Proofs {
		if got := pass.Proof(peer.ID(c.Caller), peer.ID(c.Callee)); bytes.Equal(got, c.Proof) != c.Valid {
			t.Errorf("%s: the proof is %x", c.Name, got)
		}
	}
}

// FuzzLanes has a ticket holder call a host that has two of six blocks past its gate.
func FuzzLanes(f *testing.F) {
	r := gossiptest.Record(f, 6)
	lanes := []string{line.Mesh, line.Live, line.Bulk, line.Log, line.Circuit, line.Park, line.Lobby, line.Pull}
	join := &pb.CallerJoin{Addrs: [][]byte{gossiptest.StrangerAddr.Bytes()}, Needy: true}
	f.Add(uint8(0), gossiptest.Frames(f, join, &pb.News{Plays: []*pb.PlayNews{{Play: gossiptest.FixedTag, Need: 3, Hungry: true}}}))
	f.Add(uint8(0), gossiptest.Frames(f, join, &pb.News{LogHead: 1, AskPeers: true, Pulse: &pb.Pulse{UnixMs: 1}, Peers: []*pb.Peer{
		{Id: []byte("no id"), Addrs: join.Addrs}, {Id: []byte{0, 1, 1}, Addrs: join.Addrs},
	}}))
	f.Add(uint8(1), gossiptest.Frames(f, &pb.ChildSubscribe{Play: gossiptest.FixedTag, From: 1, Urgent: true}))
	f.Add(uint8(2), gossiptest.Frames(f, &pb.CallerFetch{Play: gossiptest.FixedTag, Blocks: []uint64{0, 6}}))
	f.Add(uint8(3), gossiptest.Frames(f, &pb.CallerSync{Head: 1 << 63}))
	f.Add(uint8(4), gossiptest.Frames(f, &pb.PlayerCircuit{To: []byte(gossiptest.Stranger), SeatKey: gossiptest.SeatKey[32:], Signature: make([]byte, 64)}))
	f.Add(uint8(6), gossiptest.Frames(f, &pb.Lobby{Ask: true}, &pb.Lobby{Peer: []byte(gossiptest.Stranger), Signal: []byte("offer")}))
	f.Add(uint8(7), gossiptest.Frames(f, &pb.CallerFetch{Play: gossiptest.FixedTag}, &bulkpb.CallerReceipt{Want: []uint64{0, 6}, WithinMs: 1000, Urgent: true}))
	f.Add(uint8(0), gossiptest.Frames(f, &pb.CallerJoin{Shares: true, Strong: true}, &pb.News{
		MatchPulse: &pb.Pulse{UnixMs: 1}, Roomy: new(true), Plays: []*pb.PlayNews{{Play: gossiptest.FixedTag, BlockSize: 1, Uplink: 1, Sated: []uint64{1, 3}}},
	}))
	f.Fuzz(func(t *testing.T, lane uint8, says []byte) {
		n := offlineNode(t)
		m := joinAs(t, n, Host)
		gossiptest.Check(t, m.Start())
		s := m.Swarm("ann")
		s.Add(FeedConfig{Play: r.Play, Store: r.Store, Lead: time.Minute}).Release(2, r.Link(1))
		gossiptest.Neighbour(t, s.neighbours, nil)
		answer := ask(t, n, line.ProtocolID(lanes[int(lane)%len(lanes)]), append(hello(t, n), r.Retag(says)...))
		for _, b := range r.Sealed[1:] {
			if link := r.Link(b.Number); bytes.Contains(answer, link.Value[:]) || b.Number > 2 && bytes.Contains(answer, b.Bytes()) {
				t.Fatalf("block %d or its link gets out", b.Number)
			}
		}
	})
}

// FuzzHello has a peer without a ticket call, and reads its bytes as an answer too.
func FuzzHello(f *testing.F) {
	f.Add("own/1", gossiptest.Frames(f, &pb.CallerHello{Match: gossiptest.Pass.Match[:], Proof: make([]byte, 16), Channel: "ann"}))
	f.Add("mesh/99", wire.Append(nil, gossiptest.Encode(f, &pb.Refusal{Final: true, Reason: "two\nlines\x1b[2J"}), true))
	f.Fuzz(func(t *testing.T, lane string, says []byte) {
		n, served := offlineNode(t), false
		m := joinAs(t, n, Player)
		m.cfg.Lanes["own"] = func(context.Context, *Line) { served = true }
		gossiptest.Check(t, m.Start())
		if ask(t, n, protocol.ID("/delaycast/"+lane), says); served {
			t.Fatal("a caller is served without a proof")
		}
		l := gossiptest.Says(says).Line(t, n.end)
		if refusal, ok := errors.AsType[*Refusal](l.Receive(&pb.CalleeWelcome{}, line.MaxControl)); ok && strings.ContainsFunc(refusal.Reason, unicode.IsControl) {
			t.Fatalf("a peer's words are %q", refusal.Reason)
		}
	})
}
