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
