package feed

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/wire"
)

func TestThePatientGetNoThirdCopy(t *testing.T) {
	var r reruns
	now, all := time.Now(), blocks.Span(1, 100)
	r.take("a", all, true, now)
	r.take("a", all, true, now)
	r.take("b", blocks.Span(51, 100), true, now)
	for i, c := range []struct {
		patient bool
		after   time.Duration
		want    uint64
	}{{true, 0, 50}, {true, 0, 0}, {false, 0, 100}, {true, rerunMemory + 1, 100}} {
		if got := r.take("c", all, c.patient, now.Add(c.after)).Len(); got != c.want {
			t.Errorf("caller %d gets %d blocks, want %d", i, got, c.want)
		}
	}
}

func TestANeighbourCannotPullOneBlockWithoutEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, node := gossiptest.Record(t, 4), gossiptest.Endpoint(t)
		f := addStill(newTestSet(t, node, session.Relay), r)
		flow := node.Budget.Flow("greedy")
		most := f.cadence().Window() + choice.MostAsked
		for range 2 * most {
			p, l := greet(t, f.set, nil), gossiptest.Says(nil).Line(t, node) // it joins anew each time
			gossiptest.Check(t, f.answer(l, p.Neighbour, flow, line.Want{Pieces: blocks.Span(1, 4), Within: time.Minute}))
		}
		if sent := node.Ledger.Stats().BlocksSent; sent != most {
			t.Errorf("it is sent %d blocks, want %d", sent, most)
		}
	})
}

func TestASpectatorWithoutAKeyPullsTheNewestOfAPlayThatIsFarAhead(t *testing.T) {
	for top, want := range map[uint64]blocks.Set{5: blocks.Span(1, 5), 1000: blocks.Span(1000, 1000)} {
		r := addStill(newTestSet(t, gossiptest.Endpoint(t), session.Spectator), gossiptest.Record(t, 0)).receiver
		r.puller.Hear(greet(t, r.feed.set, nil), choice.Supply{Have: blocks.Span(1, top)})
		if need, _ := r.liveNeed(blocks.Set{}, top, time.Now()); need.Blocks.String() != want.String() {
			t.Errorf("beside a neighbour with %d blocks it needs %v, want %v", top, need.Blocks, want)
		}
	}
}

func TestOneNeighboursWordKeepsNoSpectatorFromItsFirstBlock(t *testing.T) {
	for name, c := range map[string]struct {
		age         time.Duration // of the first key
		real, claim uint64
	}{
		"a play that begins":               {-time.Minute, 1, 8000},
		"a play that is under way":         {0, 1000, 8000},
		"an old play, and an old block":    {time.Hour, 100, 200},
		"an old play, and a block now due": {time.Hour, 100, 370},
	} {
		recording, now := gossiptest.Record(t, 0), time.Now()
		set := newTestSet(t, gossiptest.Endpoint(t), session.Spectator)
		r := newFeed(set, Config{Play: recording.Play, Store: recording.Store, Lead: time.Minute, FirstKey: -c.age}).receiver
		r.puller.Hear(greet(t, set, nil), choice.Supply{Have: blocks.Span(1, c.real)})
		r.puller.Hear(greet(t, set, nil), choice.Supply{Have: blocks.Span(c.claim, c.claim), Uplink: 1, Scarce: true})
		var need choice.Need
		for waited := time.Duration(0); waited < 3*time.Second; waited += 100 * time.Millisecond {
			need, _ = r.liveNeed(blocks.Set{}, recording.Play.MaxNumber(), now.Add(waited))
		}
		if !need.Blocks.Has(c.real) {
			t.Errorf("%s: it needs %v, and not block %d", name, need.Blocks, c.real)
		}
	}
}

func TestAPlayerWithoutCreditKeepsNoRoomForWhatItRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, node := gossiptest.Record(t, 4), gossiptest.Endpoint(t)
		f := addStill(newTestSet(t, node, session.Player), r)
		f.Release(4, r.Link(1))
		f.server.credit = -liveBacklog
		p, l := greet(t, f.set, nil), gossiptest.Says(nil).Line(t, node)
		gossiptest.Check(t, f.answer(l, p.Neighbour, node.Budget.Flow("late"), line.Want{Pieces: blocks.Span(4, 4), Within: time.Minute}))
		if sent, full := node.Ledger.Stats().BlocksSent, node.Budget.Full(); sent != 0 || full != 0 {
			t.Errorf("it has sent %d blocks, and is full for %v", sent, full)
		}
	})
}

func TestABlockThatNewsLeavesOutOfHaveIsSated(t *testing.T) {
	r := gossiptest.Record(t, 0)
	var held blocks.Set
	for n := uint64(1); n < 4*line.MaxRanges; n += 3 {
		held = held.Union(blocks.Span(n, n))
	}
	set := newTestSet(t, gossiptest.Endpoint(t), session.Spectator)
	f := newFeed(set, Config{Play: r.Play, Store: claiming{r.Store, held}})
	set.insert(f)
	f.news.setWants(asking{pulls: true})
	news := f.news.tell(greet(t, set, nil))
	have, _ := blocks.UnpackSet(news.Have)
	sated, _ := blocks.UnpackSet(news.Sated)
	if left := held.Minus(have).Minus(sated); !left.Empty() {
		t.Errorf("it would be offered %v", left)
	}
}

// A claiming cache says that it has some blocks.
type claiming struct {
	blocks.Cache
	held blocks.Set
}

func (c claiming) Have() blocks.Set { return c.held }

// FuzzGrant has a neighbour answer a spectator that has asked for block 5, and lacks block 6 too.
func FuzzGrant(f *testing.F) {
	r, node := gossiptest.Record(f, 4), gossiptest.Endpoint(f)
	f.Add(gossiptest.Frames(f, &bulkpb.CalleeGrant{Count: 1 << 31, Size: 1 << 31}))
	f.Add(gossiptest.Frames(f, &bulkpb.CalleeGrant{RetryMs: 1 << 31}))
	f.Fuzz(func(t *testing.T, says []byte) {
		feed := addStill(newTestSet(t, node, session.Spectator), r)
		l := gossiptest.Says(wire.Append(says, r.Sealed[5].Bytes(), false)).Line(t, node)
		_ = feed.receiver.takeAnswer(greet(t, feed.set, nil), nil, l, blocks.Span(5, 5)) // it may be refused
		if have := feed.State().Have; have.Max() > 4 {
			t.Fatalf("the feed takes %v", have)
		}
	})
}
