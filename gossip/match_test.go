package gossip

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

const ownLane = "/delaycast/own/1"

func TestOnlyATicketWakesAMatch(t *testing.T) {
	n, woken := offlineNode(t), 0
	var m *Match
	n.Sleep(gossiptest.Pass.Match, gossiptest.Pass.Admission, func() {
		woken++
		m = joinAs(t, n, Host)
		gossiptest.Check(t, m.Start())
	})
	guess := gossiptest.Frames(t, &pb.CallerHello{Match: gossiptest.Pass.Match[:], Proof: make([]byte, 16)})
	if r := refusal(t, n, ownLane, guess); r == nil || r.Final || woken != 0 || !n.matches.knows(gossiptest.Pass.Match) {
		t.Fatalf("a stranger gets %+v, and wakes the match %d times", r, woken)
	}
	for round := 1; round <= 2; round++ {
		for range 2 {
			if r := refusal(t, n, ownLane, hello(t, n)); r != nil || woken != round {
				t.Fatalf("a ticket gets %+v, and the match has woken %d times, want %d", r, woken, round)
			}
		}
		m.Close()
	}
	n.Bury(gossiptest.Pass.Match, gossiptest.Pass.Admission, "tournament")
	if r := refusal(t, n, ownLane, hello(t, n)); r == nil || !r.Deleted || !strings.HasPrefix(r.Reason, "the tournament ") || woken != 2 || n.matches.knows(gossiptest.Pass.Match) {
		t.Errorf("a deleted match answers %+v, or keeps its topics", r)
	}
	if r := refusal(t, n, ownLane, guess); r == nil || r.Deleted {
		t.Errorf("a stranger is told %+v", r)
	}
}

func TestMatchIsIdleOnceNobodyUsesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := offlineNode(t)
		m := joinAs(t, n, Host)
		m.cfg.Lanes["own"] = func(context.Context, *Line) { time.Sleep(2 * idleTime) }
		gossiptest.Check(t, m.Start())
		s := m.Swarm("ann")
		after := func(d time.Duration, want bool, when string) {
			t.Helper()
			if time.Sleep(d); m.Idle() != want {
				t.Errorf("%s, idle is not %v", when, want)
			}
		}
		after(0, false, "just after joining")
		after(idleTime, true, "without callers")
		if now := time.Now(); min(s.pulse.Step(now), s.mesh.Step(now)) != neighbour.Asleep {
			t.Error("an idle swarm keeps a timer")
		}
		go ask(t, n, ownLane, hello(t, n))
		after(3*idleTime/2, false, "in a long call")
		after(idleTime, false, "just after it")
		after(idleTime, true, "long after it")
		gossiptest.Neighbour(t, s.neighbours, nil)
		after(idleTime, false, "with a neighbour")
	})
}

func TestJoiningAgainLeaksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, r := offlineNode(t), gossiptest.Record(t, 6)
		cycle := func() int {
			m := joinAs(t, n, Host)
			gossiptest.Check(t, m.Start()) // it fails on a topic or a validator that is left over
			_, err := m.Chat(func([]byte) (Verdict, error) { return Drop, nil })
			gossiptest.Check(t, err)
			m.Swarm("ann").Add(FeedConfig{Play: r.Play, Store: r.Store})
			m.Close()
			time.Sleep(time.Minute)
			synctest.Wait()
			return runtime.NumGoroutine()
		}
		first, last := cycle(), 0
		for range 20 {
			last = cycle()
		}
		// A leak shows in every cycle. The runtime starts a goroutine of its own now and then.
		if last >= first+10 || len(n.matches.joined)+len(n.matches.started) > 0 {
			t.Errorf("%d goroutines have become %d, with %d matches listed", first, last, len(n.matches.joined))
		}
	})
}

// longLog returns a host on loopback, whose log has several pages, and a way to add to that.
func longLog(t *testing.T) (host *Match, addrs []string, publish func(Fact)) {
	n := newNode(t, Config{Key: gossiptest.HostKey, Role: Host, Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
	host = joinAs(t, n, Host)
	publish = func(f Fact) {
		gossiptest.Check(t, host.Log().Append(gossiptest.HostKey, nil, []Fact{f}, func(Entry) error { return nil }))
	}
	publish(Fact{Key: "large", Value: make([]byte, 1<<20)})
	for i := range 3 * matchlog.PageSize {
		publish(Fact{Key: fmt.Sprint(i), Value: []byte{1}})
	}
	gossiptest.Check(t, errors.Join(host.Start(), n.Listen()))
	return host, n.Listening(), publish
}

func TestLongLogIsFetchedInPages(t *testing.T) {
	host, addrs, publish := longLog(t)
	n := newNode(t, Config{})
	m := joinAs(t, n, Spectator, addrs...)
	gossiptest.Check(t, m.Log().Sync(t.Context()))
	if stats := n.Stats(); m.log.log.Tip() != host.log.log.Tip() || stats.LogFetches != 4 || stats.SnapshotsFetched != 1 {
		t.Errorf("it is at entry %d, with %+v", m.log.log.Head(), stats)
	}

	// A peer of the first release does not ask for pages.
	firstRelease := func() *pb.CalleeLog {
		var reply pb.CalleeLog
		answer := ask(t, host.node, line.ProtocolID(line.Log), append(hello(t, host.node), gossiptest.Frames(t, &pb.CallerSync{})...))
		gossiptest.Check(t, gossiptest.Says(answer).Line(t, n.end).Receive(&reply, 16<<20))
		return &reply
	}
	if publish(Fact{Key: "next", Value: []byte{1}}); len(firstRelease().Entries) != 257 {
		t.Error("it is sent more than it takes")
	}
	if publish(Fact{Key: "next", Value: []byte{2}}); len(firstRelease().Entries) != 1 {
		t.Error("the host takes no snapshot for it")
	}
}

func TestHiddenNodeOpensNoTCPPort(t *testing.T) {
	taken := newNode(t, Config{Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
	gossiptest.Check(t, taken.Listen())
	n := newNode(t, Config{Listen: append(taken.Listening(), "/ip4/127.0.0.1/udp/0/quic-v1")})
	joinAs(t, n, Player)
	if err := n.Listen(); err != nil || len(n.Listening()) > 0 || len(n.end.P2P.Own()) != 2 {
		t.Errorf("it listens on %v, and is on %v: %v", n.Listening(), n.end.P2P.Own(), err)
	}
}
