package gossip

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// GossipSub has no history, so a node that joins, or that hears from a neighbour
// of an entry it has missed, fetches the log on a lane of its own.

// Sync fetches the log from a relay or the host, or failing those from a node on the
// local network. An error is the host's.
func (g *Log) Sync(ctx context.Context) error {
	m := g.match
	nearby := m.node.host.Nearby()
	if m.cfg.Role == Caster {
		nearby = nil
	}
	var hostErr error
	for _, from := range append(m.introducers(), nearby[:min(len(nearby), maxDialling)]...) {
		conn, err := m.node.connect(ctx, from)
		var unixMs int64
		if err == nil {
			unixMs, err = g.fetch(ctx, conn)
		}
		if err == nil && g.number() > 0 {
			m.visited(nil, unixMs)
			return nil
		}
		if from.ID == m.host.ID {
			hostErr = cmp.Or(err, errNotYet)
		}
	}
	m.visited(hostErr, 0)
	return hostErr
}

// catchUp fetches the log over conn in the background, and reports false if
// another fetch is under way.
func (g *Log) catchUp(conn network.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fetching {
		return false
	}
	g.fetching = g.match.tasks.TryGo(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 2*silence) // a trickle must not hold the one place
		defer cancel()
		_, _ = g.fetch(ctx, conn) // while we are behind, another neighbour is tried
		g.mu.Lock()
		defer g.mu.Unlock()
		g.fetching = false
	})
	return true
}

func (g *Log) fetch(ctx context.Context, conn network.Conn) (unixMs int64, err error) {
	l, err := g.match.open(ctx, conn, laneLog, "")
	if err != nil {
		return 0, err
	}
	defer l.abort()
	var reply pb.CalleeLog
	var request pb.CallerSync
	take := g.takeBranch
	if g.match.cfg.Role != Host {
		g.mu.Lock()
		request.Head, request.Mark, take = g.head, g.mark(), g.Restore
		if conn.RemotePeer() == g.match.host.ID {
			g.shownAt = time.Now()
		}
		g.mu.Unlock()
	}
	if err := l.Send(&request); err != nil {
		return 0, err
	}
	if err := l.Receive(&reply, maxLog); err != nil {
		return 0, err
	}
	l.Close()
	g.match.hearCount(l.peer(), reply.Watching)
	l.node.ledger.count(func(s *Stats) { s.LogFetches++ })
	if len(reply.Entries) > logHorizon+1 {
		return 0, l.Blame(errors.New("a match log with too many entries"))
	}
	before := g.base()
	if err = take(reply.Entries); g.base() != before {
		l.node.ledger.count(func(s *Stats) { s.SnapshotsFetched++ })
	}
	if _, newer := errors.AsType[*blocks.VersionError](err); err != nil && !newer {
		err = l.Blame(err)
	}
	return reply.UnixMs, err
}

func (g *Log) serve(l *Line) {
	var request pb.CallerSync
	if l.Receive(&request, maxHello) != nil {
		return
	}
	if g.match.cfg.Role == Host && g.lacks(request.Head, request.Mark) {
		g.catchUp(l.stream.Conn())
	}
	if request.Head < g.base() {
		l.node.ledger.count(func(s *Stats) { s.SnapshotsServed++ })
	}
	reply, _ := proto.Marshal(&pb.CalleeLog{Entries: g.after(request.Head), UnixMs: g.match.HostTime().UnixMilli(), Watching: g.match.headCount()}) // it has no string
	_ = l.sendFrame(reply, nil)                                                                                                                     // the caller asks again
}

// tendLog fetches entries that a neighbour has and GossipSub did not bring. A host that
// lacks any has been restored.
func (s *Swarm) tendLog(now time.Time) {
	if s.role.hides() {
		return
	}
	head := s.match.log.number()
	for _, n := range s.neighbours {
		if n.id == s.match.host.ID {
			s.match.log.recheck(n.conn(), n.since)
		}
		if n.logHead <= head {
			n.logBar = choice.Bar{}
		} else if now.Sub(n.logHeadAt) >= 2*tick && !n.logBar.Holds(now) && s.match.log.catchUp(n.conn()) {
			n.logBar.Fail(now, time.Second, time.Minute) // lifted above, if it was true
		}
	}
}

// compare acts on the number of the log that an introducer has, at the end of a visit.
func (g *Log) compare(conn network.Conn, head uint64) {
	if head > g.number() {
		g.catchUp(conn)
	} else if conn.RemotePeer() == g.match.host.ID {
		g.recheck(conn, time.Now())
	}
}
