package gossip

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/wire"
	"github.com/delaycast/delaycast/keys"
)

// A recording is a play of six blocks, of which a store holds the first few.
type recording struct {
	play   *blocks.Play
	chain  *keys.Chain
	sealed []*blocks.Block
	store  *blocks.Store
}

func newRecording(t testing.TB, stored uint64) *recording {
	t.Helper()
	play, err := blocks.NewPlay(blocks.Opening{Seat: "ann", Interval: blocks.MaxInterval}, seatKey, [32]byte{1})
	check(t, err)
	r := &recording{play: play}
	r.chain, err = play.HolderChain([32]byte{1})
	check(t, err)
	reader, err := blocks.NewReader(play)
	check(t, err)
	w, err := blocks.NewWriter(reader, seatKey, r.chain, keys.Secret{})
	check(t, err)
	r.store, err = blocks.CreateStore(t.TempDir(), nil)
	check(t, err)
	t.Cleanup(func() { check(t, r.store.Close()) })
	for range 6 {
		b, _ := w.Cut(func() time.Duration { return 0 })
		if r.sealed = append(r.sealed, b); b.Number <= stored {
			_, err := r.store.Put(b)
			check(t, err)
		}
	}
	return r
}

func (r *recording) link(n uint64) keys.Link {
	link, _ := r.chain.Link(n)
	return link
}

func (r *recording) offer(n uint64) *pb.PlayNews {
	link := r.link(n)
	return &pb.PlayNews{Play: playTag(r.play.ID), Have: []uint64{0, n}, LinkNumber: n, Link: link.Value[:]}
}

// feed returns a feed of the recording, whose one neighbour is the stranger.
func (r *recording) feed(t testing.TB, node *Node, role Role) (*Feed, *neighbour) {
	s := stillSwarm(joinAs(t, node, role))
	f := s.Add(FeedConfig{Play: r.play, Store: r.store, Lead: time.Minute})
	n := s.newNeighbour(t.Context(), newScript(nil).line(t.Context(), node), choice.Contact{ID: stranger}, time.Now())
	t.Cleanup(n.line.abort)
	s.add(n, time.Now())
	return f, n
}

// say has a neighbour say some bytes on the mesh lane.
func say(t testing.TB, f *Feed, n *neighbour, says []byte) {
	n.line = newScript(says).line(t.Context(), f.swarm.node)
	defer n.line.abort()
	f.swarm.listen(n)
}

// ask has the stranger say some bytes on a lane, and returns the answer.
func ask(t testing.TB, f *Feed, lane string, says []byte) []byte {
	s := newScript(says)
	f.swarm.match.serve(t.Context(), s.line(t.Context(), f.swarm.node), lane, f.swarm.channel)
	return s.answer()
}

func TestHello(t *testing.T) {
	n := offlineNode(t)
	m := joinAs(t, n, Player)
	m.cfg.Lanes = map[string]func(context.Context, *Line){"own": func(context.Context, *Line) {}}
	check(t, m.Start())
	good := m.proof(stranger, n.host.ID())
	for name, c := range map[string]struct {
		protocol     protocol.ID
		match, proof []byte
		refusal      string
	}{
		"with a ticket":         {"/delaycast/own/1", m.cfg.ID[:], good, ""},
		"without a proof":       {"/delaycast/own/1", m.cfg.ID[:], nil, "no match for this ticket"},
		"with the callee's own": {"/delaycast/own/1", m.cfg.ID[:], m.proof(n.host.ID(), stranger), "no match for this ticket"},
		"with another caller's": {"/delaycast/own/1", m.cfg.ID[:], m.proof("friend", n.host.ID()), "no match for this ticket"},
		"for another match":     {"/delaycast/own/1", make([]byte, 16), good, "no match for this ticket"},
		"on an unknown lane":    {"/delaycast/new/1", m.cfg.ID[:], good, "no such lane"},
		"in a later version":    {"/delaycast/own/2", m.cfg.ID[:], good, "version 2 and the peer that it called speaks version 1"},
	} {
		s := newScript(frames(t, &pb.CallerHello{Match: c.match, Proof: c.proof}))
		s.protocol = c.protocol
		n.answer(t.Context(), s)
		err := newScript(s.answer()).line(t.Context(), n).Receive(&pb.News{}, maxControl)
		refusal, refused := errors.AsType[*Refusal](err)
		if c.refusal == "" && !errors.Is(err, io.EOF) || c.refusal != "" && (!refused || refusal.Final == refusal.NoMatch || refusal.Deleted || !strings.Contains(refusal.Reason, c.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestClosingNodeRefusesNobodyForGood(t *testing.T) {
	n := offlineNode(t)
	m := joinAs(t, n, Player)
	n.closing.Store(true)
	m.Close()
	s := newScript(frames(t, &pb.CallerHello{Match: m.cfg.ID[:], Proof: m.proof(stranger, n.host.ID())}))
	s.protocol = "/delaycast/mesh/1"
	n.answer(t.Context(), s)
	err := newScript(s.answer()).line(t.Context(), n).Receive(&pb.News{}, maxControl)
	if refusal, refused := errors.AsType[*Refusal](err); !refused || refusal.Final {
		t.Errorf("got %v, want a refusal that is not final", err)
	}
}

func TestNewsOfKeys(t *testing.T) {
	r := newRecording(t, 4)
	changed := func(change func(*pb.PlayNews)) *pb.PlayNews {
		news := r.offer(3)
		change(news)
		return news
	}
	for name, c := range map[string]struct {
		news              *pb.PlayNews
		link              uint64
		forged, malformed uint64
	}{
		"a link":                   {r.offer(3), 3, 0, 0},
		"a link beyond our blocks": {r.offer(6), 4, 0, 0},
		"a link out of reach":      {r.offer(5 + linkReach), 0, 0, 0},
		"of an unknown play":       {changed(func(n *pb.PlayNews) { n.Play++ }), 0, 0, 0},
		"a forged link":            {changed(func(n *pb.PlayNews) { n.LinkNumber++ }), 0, 1, 0},
		"a short link":             {changed(func(n *pb.PlayNews) { n.Link = n.Link[1:] }), 0, 0, 1},
		"an impossible set":        {changed(func(n *pb.PlayNews) { n.Have = []uint64{1} }), 0, 0, 1},
	} {
		node := offlineNode(t)
		f, n := r.feed(t, node, Spectator)
		say(t, f, n, frames(t, &pb.News{Plays: []*pb.PlayNews{c.news}}))
		got, stats := f.State().Link.Number, node.Stats()
		if got != c.link || stats.ForgedKeys != c.forged || stats.Malformed != c.malformed || node.ledger.isBanned(stranger) != (c.forged+c.malformed > 0) {
			t.Errorf("%s: the feed is at link %d, with %+v", name, got, stats)
		}
	}
}

func TestBlocksFromANeighbour(t *testing.T) {
	r, foreign := newRecording(t, 0), newRecording(t, 0)
	node := offlineNode(t)
	f, n := r.feed(t, node, Spectator)
	for i, encoded := range [][]byte{r.sealed[0].Bytes(), r.sealed[5].Bytes(), foreign.sealed[1].Bytes(), make([]byte, blocks.MaxBlock+1)} {
		l := newScript(wire.Append(nil, encoded, false)).line(t.Context(), node)
		if _, err := f.receive(n, l, blocks.Span(1, 2).Has); (err == nil) != (i == 0) {
			t.Errorf("frame %d: got %v", i+1, err)
		}
	}
	if stats := node.Stats(); r.store.Have().String() != "1" || stats.ReplayedBlocks != 1 || stats.ForgedBlocks != 1 || stats.Oversized != 1 {
		t.Errorf("the store has {%v}, with %+v", r.store.Have(), stats)
	}
}

func TestGateHidesWhetherABlockExists(t *testing.T) {
	r, node := newRecording(t, 6), offlineNode(t)
	f, _ := r.feed(t, node, Host)
	fetch := func(play uint64) []byte {
		return ask(t, f, laneBulk, frames(t, &pb.CallerFetch{Play: play, Blocks: []uint64{0, 100}}))
	}
	if shut, unknown := fetch(f.tag), fetch(f.tag+1); !bytes.Equal(shut, unknown) {
		t.Errorf("a play behind the gate gets %q, and an unknown one %q", shut, unknown)
	}
	f.Release(2, r.link(1))
	if got := fetch(f.tag); !bytes.Equal(got, wire.Append(wire.Append(nil, r.sealed[0].Bytes(), false), r.sealed[1].Bytes(), false)) {
		t.Errorf("got %d bytes; want exactly blocks 1 and 2", len(got))
	}
}

// fixedTag is the name of a fuzzer's play, whose id differs in each process.
const fixedTag = 0x0102030405060708

func retag(f *Feed) {
	f.tag, f.swarm.feeds = fixedTag, map[uint64]*Feed{fixedTag: f}
}

// FuzzNews has a neighbour talk to a spectator. After its bytes comes a genuine
// link, under any number.
func FuzzNews(f *testing.F) {
	r, node := newRecording(f, 4), offlineNode(f)
	f.Add(frames(f, &pb.News{Plays: []*pb.PlayNews{{Play: fixedTag, Have: []uint64{0, 9}, Need: 2, Hungry: true, Invite: true, Fresh: true}}}), uint8(3), uint64(3))
	f.Add(frames(f, &pb.News{Plays: []*pb.PlayNews{{Play: fixedTag, LinkNumber: 2, Link: make([]byte, 32)}}}), uint8(6), uint64(6))
	f.Add(frames(f, &pb.News{LogHead: 1, AskPeers: true, Peers: []*pb.Peer{
		{Id: []byte(node.host.ID())[:20], Addrs: [][]byte{scriptConn{}.RemoteMultiaddr().Bytes()}},
		{Id: []byte{0, 1, 1}, Addrs: [][]byte{scriptConn{}.RemoteMultiaddr().Bytes()}},
	}}), uint8(1), uint64(1<<63))
	f.Fuzz(func(t *testing.T, says []byte, link uint8, number uint64) {
		feed, n := r.feed(t, node, Spectator)
		retag(feed)
		say(t, feed, n, says)
		offer := r.offer(uint64(link))
		offer.Play, offer.LinkNumber = fixedTag, number
		say(t, feed, n, frames(t, &pb.News{Plays: []*pb.PlayNews{offer}}))
		if got := feed.State().Link; got.Number > min(4, uint64(link)) || got.Number > 0 && got != r.link(got.Number) {
			t.Fatalf("the feed takes %x as link %d", got.Value, got.Number)
		}
		if reply, _ := feed.swarm.compose(n); len(encode(t, reply)) > maxControl {
			t.Fatalf("the reply is too large: %v", reply)
		}
	})
}

// FuzzLanes has a ticket holder call a host that has two of six blocks past its gate.
func FuzzLanes(f *testing.F) {
	r, node := newRecording(f, 6), offlineNode(f)
	lanes := []string{laneMesh, laneLive, laneBulk, laneLog, laneCircuit}
	join := &pb.CallerJoin{Addrs: [][]byte{scriptConn{}.RemoteMultiaddr().Bytes()}, Needy: true}
	f.Add(uint8(0), frames(f, join, &pb.News{Plays: []*pb.PlayNews{{Play: fixedTag, Need: 3, Hungry: true}}}))
	f.Add(uint8(1), frames(f, &pb.ChildSubscribe{Play: fixedTag, From: 1, Urgent: true}))
	f.Add(uint8(2), frames(f, &pb.CallerFetch{Play: fixedTag, Blocks: []uint64{0, 6}}))
	f.Add(uint8(3), frames(f, &pb.CallerSync{Head: 1 << 63}))
	f.Add(uint8(4), frames(f, &pb.PlayerCircuit{To: []byte(stranger), SeatKey: seatKey[32:], Signature: make([]byte, 64)}))
	f.Fuzz(func(t *testing.T, lane uint8, says []byte) {
		feed, _ := r.feed(t, node, Host)
		retag(feed)
		feed.Release(2, r.link(1))
		answer := ask(t, feed, lanes[int(lane)%len(lanes)], says)
		for _, b := range r.sealed[1:] {
			if link := r.link(b.Number); bytes.Contains(answer, link.Value[:]) || b.Number > 2 && bytes.Contains(answer, b.Bytes()) {
				t.Fatalf("block %d or its link gets out", b.Number)
			}
		}
	})
}

// FuzzHello has a peer without a ticket call, and reads its bytes as an answer too.
func FuzzHello(f *testing.F) {
	n := offlineNode(f)
	m, served := joinAs(f, n, Player), false
	m.cfg.Lanes = map[string]func(context.Context, *Line){"own": func(context.Context, *Line) { served = true }}
	check(f, m.Start())
	f.Add("own/1", frames(f, &pb.CallerHello{Match: m.cfg.ID[:], Proof: make([]byte, 16), Channel: "ann"}))
	f.Add("mesh/99", wire.Append(nil, encode(f, &pb.Refusal{Final: true, Reason: "two\nlines\x1b[2J"}), true))
	f.Fuzz(func(t *testing.T, lane string, says []byte) {
		clear(n.ledger.banned)
		s := newScript(says)
		s.protocol = protocol.ID(protocolPrefix + lane)
		if n.answer(t.Context(), s); served {
			t.Fatal("a caller is served without a proof")
		}
		l := newScript(says).line(t.Context(), n)
		defer l.abort()
		if refusal, ok := errors.AsType[*Refusal](l.Receive(&pb.CalleeWelcome{}, maxControl)); ok && strings.ContainsFunc(refusal.Reason, unicode.IsControl) {
			t.Fatalf("a peer's words are %q", refusal.Reason)
		}
	})
}
