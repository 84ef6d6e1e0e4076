package feed

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/census"
	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/pulse"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/wire"
)

func newTestSet(t testing.TB, e *line.Endpoint, role session.Role) *Set {
	neighbours := neighbour.NewSet(gossiptest.Session(t, e, role), "ann")
	return NewSet(Channel{
		Neighbours: neighbours, Pulse: pulse.NewMatch(neighbours.Session, nil, false).Channel(neighbours), Shortfall: &census.New(neighbours.Session).Shortfall, Sent: new(atomic.Uint64),
		Load: func([8]byte) {}, Spreading: func() {}, Carries: func(ed25519.PublicKey) bool { return false },
	})
}

// addStill adds a feed whose loop does not run, so that it only answers.
func addStill(s *Set, r *gossiptest.Recording) *Feed {
	f := newFeed(s, Config{Play: r.Play, Store: r.Store, Lead: time.Minute, FirstKey: time.Minute})
	s.insert(f)
	return f
}

func greet(t testing.TB, s *Set, says []byte) *partner {
	return s.Greet(gossiptest.Neighbour(t, s.channel.Neighbours, says)).(*partner)
}

// say has a new neighbour say some bytes on the mesh lane, and leave.
func say(t testing.TB, s *Set, says []byte) {
	p := greet(t, s, says)
	p.Converse(p)
}

func TestAPlayIsInUseWhileItsLastKeyGoesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := gossiptest.Record(t, 4)
		f := addStill(newTestSet(t, gossiptest.Endpoint(t), session.Host), r)
		time.Sleep(time.Hour)
		if f.Release(4, r.Link(4)); time.Since(f.State().Asked) != 0 {
			t.Error("it may be put away before its neighbours have the key")
		}
	})
}

func TestNewsOfKeys(t *testing.T) {
	r := gossiptest.Record(t, 4)
	changed := func(change func(*pb.PlayNews)) *pb.PlayNews {
		news := r.Offer(3)
		change(news)
		return news
	}
	for name, c := range map[string]struct {
		news              *pb.PlayNews
		link              uint64
		forged, malformed uint64
	}{
		"a link":                   {r.Offer(3), 3, 0, 0},
		"a link beyond our blocks": {r.Offer(6), 4, 0, 0},
		"a link out of reach":      {r.Offer(5 + linkReach), 0, 0, 0},
		"of an unknown play":       {changed(func(n *pb.PlayNews) { n.Play++ }), 0, 0, 0},
		"a forged link":            {changed(func(n *pb.PlayNews) { n.LinkNumber++ }), 0, 1, 0},
		"a short link":             {changed(func(n *pb.PlayNews) { n.Link = n.Link[1:] }), 0, 0, 1},
		"an impossible set":        {changed(func(n *pb.PlayNews) { n.Have = []uint64{1} }), 0, 0, 1},
	} {
		node := gossiptest.Endpoint(t)
		f := addStill(newTestSet(t, node, session.Spectator), r)
		say(t, f.set, gossiptest.Frames(t, &pb.News{Plays: []*pb.PlayNews{c.news}}))
		got, stats := f.State().Link.Number, node.Ledger.Stats()
		if got != c.link || stats.ForgedKeys != c.forged || stats.Malformed != c.malformed || node.Ledger.Banned(gossiptest.Stranger) != (c.forged+c.malformed > 0) {
			t.Errorf("%s: the feed is at link %d, with %+v", name, got, stats)
		}
	}
}

func TestBlocksFromANeighbour(t *testing.T) {
	r, foreign := gossiptest.Record(t, 0), gossiptest.Record(t, 0)
	node := gossiptest.Endpoint(t)
	f := addStill(newTestSet(t, node, session.Spectator), r)
	p := greet(t, f.set, nil)
	for i, encoded := range [][]byte{r.Sealed[0].Bytes(), r.Sealed[5].Bytes(), foreign.Sealed[1].Bytes(), make([]byte, blocks.MaxBlock+1)} {
		l := gossiptest.Says(wire.Append(nil, encoded, false)).Line(t, node)
		if _, err := f.receiver.receive(p, l, blocks.Span(1, 2).Has); (err == nil) != (i == 0) {
			t.Errorf("frame %d: got %v", i+1, err)
		}
	}
	if stats := node.Ledger.Stats(); r.Store.Have().String() != "1" || stats.ReplayedBlocks != 1 || stats.ForgedBlocks != 1 || stats.Oversized != 1 {
		t.Errorf("the store has {%v}, with %+v", r.Store.Have(), stats)
	}
}

func TestGateHidesWhetherABlockExists(t *testing.T) {
	r, node := gossiptest.Record(t, 6), gossiptest.Endpoint(t)
	f := addStill(newTestSet(t, node, session.Host), r)
	greet(t, f.set, nil)
	fetch := func(play uint64) []byte {
		s := gossiptest.Says(gossiptest.Frames(t, &pb.CallerFetch{Play: play, Blocks: []uint64{0, 100}}))
		f.set.ServeBulk(s.Line(t, node))
		return s.Answer()
	}
	if shut, unknown := fetch(f.tag), fetch(f.tag+1); !bytes.Equal(shut, unknown) {
		t.Errorf("a play behind the gate gets %q, and an unknown one %q", shut, unknown)
	}
	f.Release(2, r.Link(1))
	if got := fetch(f.tag); !bytes.Equal(got, wire.Append(wire.Append(nil, r.Sealed[0].Bytes(), false), r.Sealed[1].Bytes(), false)) {
		t.Errorf("got %d bytes; want exactly blocks 1 and 2", len(got))
	}
}

func TestFeedAtRestSleeps(t *testing.T) {
	r, node, now := gossiptest.Record(t, 6), gossiptest.Endpoint(t), time.Now()
	source := addStill(newTestSet(t, node, session.Host), r)
	if source.Release(6, r.Link(6)); source.server.step(now) != neighbour.Asleep {
		t.Error("the host's finished play keeps a timer")
	}

	f := addStill(newTestSet(t, node, session.Spectator), r)
	if next := f.receiver.step(now); next < 59*time.Second || next > 61*time.Second {
		t.Errorf("a minute before the first key, the next step is in %v", next)
	}
	say(t, f.set, gossiptest.Frames(t, &pb.News{Plays: []*pb.PlayNews{r.Offer(6)}}))
	if next := f.receiver.step(now.Add(time.Minute)); next != neighbour.Tick || !f.set.channel.Neighbours.Starved(now.Add(time.Minute), neighbour.Stuck) {
		t.Errorf("with a key overdue, the next step is in %v, or no help is sought", next)
	}
	if f.Expect(6, false); f.receiver.step(now.Add(time.Minute)) != neighbour.Asleep {
		t.Error("a spectator's finished play keeps a timer")
	}
}

// A leaky cache has lost some blocks.
type leaky struct {
	blocks.Cache
	lost blocks.Set
}

func (l *leaky) Have() blocks.Set { return l.Cache.Have().Minus(l.lost) }

func TestSleepingFeedWakesForALostBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := gossiptest.Record(t, 6)
		cache := &leaky{Cache: r.Store}
		f := newFeed(newTestSet(t, gossiptest.Endpoint(t), session.Spectator), Config{Play: r.Play, Store: cache})
		f.Expect(0, false)
		var steps atomic.Int32
		f.wake.Start(f.ctx, f.session.Tasks, func(time.Time) time.Duration {
			steps.Add(1)
			return neighbour.Asleep
		})
		woken := func() bool {
			synctest.Wait()
			return steps.Swap(0) > 0
		}
		woken()
		if f.receiver.step(time.Now()); !f.State().Have.Has(3) || woken() {
			t.Fatal("a look at the feed wakes it")
		}
		cache.lost = blocks.Span(3, 3)
		if f.State(); !woken() || f.receiver.step(time.Now()) != neighbour.Tick || f.receiver.need != 3 {
			t.Error("it does not go after the block")
		}
	})
}

func TestNewsCostsNothingForPlaysAtRest(t *testing.T) {
	s := newTestSet(t, gossiptest.Endpoint(t), session.Host)
	r, p := gossiptest.Record(t, 6), greet(t, s, nil)
	var live *Feed
	for i := range 2*maxPlays + 1 {
		play, err := blocks.ParsePlay(r.Play.Bytes())
		gossiptest.Check(t, err)
		binary.LittleEndian.PutUint64(play.ID[:], uint64(i))
		live = addStill(s, &gossiptest.Recording{Play: play, Store: r.Store})
		live.Release(1, r.Link(1))
	}
	for _, want := range []int{maxPlays, maxPlays, 1, 0} {
		var news pb.News
		if p.Tell(&news, false); len(news.Plays) != want {
			t.Fatalf("a greeting names %d plays, want %d", len(news.Plays), want)
		}
	}
	if live.Release(2, r.Link(2)); !slices.Equal(p.takePending(), []*Feed{live}) {
		t.Error("a key of one play has the others looked at")
	}
}

// FuzzNews has a neighbour talk to a spectator. After its bytes comes a genuine
// link, under any number.
func FuzzNews(f *testing.F) {
	r, node := gossiptest.Record(f, 4), gossiptest.Endpoint(f)
	f.Add(gossiptest.Frames(f, &pb.News{Plays: []*pb.PlayNews{{Play: gossiptest.FixedTag, Have: []uint64{0, 9}, Need: 2, Hungry: true, Invite: true, Fresh: true}}}), uint8(3), uint64(3))
	f.Add(gossiptest.Frames(f, &pb.News{Plays: []*pb.PlayNews{{Play: gossiptest.FixedTag, LinkNumber: 2, Link: make([]byte, 32)}}}), uint8(6), uint64(6))
	f.Fuzz(func(t *testing.T, says []byte, link uint8, number uint64) {
		feed := addStill(newTestSet(t, node, session.Spectator), r)
		offer := r.Offer(uint64(link))
		offer.LinkNumber = number
		say(t, feed.set, r.Retag(says))
		p := greet(t, feed.set, nil)
		_ = p.Hear(&pb.News{Plays: []*pb.PlayNews{offer}}) // it may be refused
		if got := feed.State().Link; got.Number > min(4, uint64(link)) || got.Number > 0 && got != r.Link(got.Number) {
			t.Fatalf("the feed takes %x as link %d", got.Value, got.Number)
		}
		reply := &pb.News{}
		if p.Tell(reply, true); len(gossiptest.Encode(t, reply)) > line.MaxControl {
			t.Fatalf("the reply is too large: %v", reply)
		}
	})
}

func TestOnlyAPlayersInvitationIsTaken(t *testing.T) {
	r := gossiptest.Record(t, 4)
	for _, player := range []bool{false, true} {
		f := addStill(newTestSet(t, gossiptest.Endpoint(t), session.Spectator), r)
		p, news := greet(t, f.set, nil), r.Offer(4)
		p.Player, news.Invite = player, true
		gossiptest.Check(t, f.hear(p, news))
		if _, taken := f.receiver.parent.Pick(time.Now()); taken != player {
			t.Errorf("from a player %v, taken %v", player, taken)
		}
	}
}
